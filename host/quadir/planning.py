"""Chooses a codec's size and a kernel's shape for a board, from fits to the user's own rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir import codecs, progress
from quadir.codecs.checks import check_integer
from quadir.reconstruction import RowTables
from quadir.scoring import MIN_TABLE_BITS, ScoreTables
from quadir_hw.lookup.job import WINDOW_WIDTHS
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms.fitting import NAMES, require_fit, require_known_chip
from quadir_platforms.flows import Board
from quadir_platforms.sizing import DenseParams, Design, fastest_design

MAX_BITS = 1024
RANKS = (64, 32, 16, 8, 4, 2, 1)
# A few more bytes than the SNR needs may divide the port better, and so fit where fewer do not.
_SPARE_BYTES = 8


class Point(NamedTuple):
    """A fitted codec: its measured SNR, and the job that it gives the kernel."""

    snr_db: float
    job: DenseParams

    @property
    def bits(self) -> int:
        return 8 * self.job.row_bytes


@dataclass(frozen=True)
class Plan:
    """`max_rank` is the cap that the codec was fitted under."""

    board: Board
    snr_db: float
    design: Design
    max_rank: int | None


class Planner:
    """Plans `kernel` on `rows`. Each codec is fitted once, however many plans ask for it.

    With `weights`, codecs are fitted for those scores and SNR is theirs; otherwise it is the rows',
    and the kernel has `vectors` lanes. With `on_chip`, results do not cross the link.
    `codec_options` go to `Quadir`. A `window_bits` or `max_rank` among them is not varied.
    """

    def __init__(
        self,
        rows: Any,
        kernel: str = "weighted_sum",
        *,
        weights: NDArray[np.float64] | None = None,
        vectors: int | None = None,
        on_chip: bool = False,
        max_bits: int = MAX_BITS,
        **codec_options: Any,
    ) -> None:
        if kernel not in ("weighted_sum", "reconstruct"):
            raise ValueError(f"kernel must be weighted_sum or reconstruct, got {kernel!r}")
        if kernel == "reconstruct" and (weights is not None or vectors):
            raise ValueError("weights and vectors do not apply to reconstruction")
        check_integer("max_bits", max_bits, 8, 8192)
        self._rows, self._kernel, self._weights, self._on_chip = rows, kernel, weights, on_chip
        self._columns = rows.shape[1]
        if weights is None:
            weights = np.random.default_rng(0).standard_normal((vectors or 1, self._columns)).T
        self._scored = weights.reshape(len(weights), -1)
        if vectors not in (None, self._scored.shape[1]):
            raise ValueError(f"the weights hold {self._scored.shape[1]} vectors, not {vectors}")
        self._max_bits = max_bits
        self._most_bytes = min(max_bits // 8, self._columns * min(rows.dtype.itemsize, 4))
        window_bits = codec_options.pop("window_bits", None)
        self._windows = [window_bits] if window_bits else sorted(WINDOW_WIDTHS, reverse=True)
        self._max_rank, self._options = codec_options.pop("max_rank", None), codec_options
        self._fit = cache(self._fit_codec)

    def for_snr(self, board: Board, snr_db: float) -> Plan:
        """The fastest design whose codec reaches `snr_db`."""
        if not 0 < snr_db < math.inf:
            raise ValueError(f"the SNR must be above 0 dB, got {snr_db}")
        best: Plan | None = None
        least: Point | None = None
        for window_bits, rank in self._settings(board):
            # Narrow windows and low ranks cost bits, so they can help only a chip that is full,
            # and windows save no multiplier.
            if best and not best.design.is_short_of_resources:
                break
            only_dsps = best is not None and best.design.limit == NAMES["dsps"]
            if best and only_dsps and window_bits != best.design.params.window_bits:
                break
            try:
                point = self._fit(window_bits, rank, snr_db=snr_db)
            except ValueError:
                if least is None:
                    raise
                continue
            least = least or point
            if point.bits > self._max_bits:
                continue
            for plan in self._plans_from(board, point, rank):
                if plan.snr_db >= snr_db and (not best or plan.design.rate > best.design.rate):
                    best = plan
        if best:
            return best
        assert least
        cause = f"and no design for them fits {board.name}; ask for less, or use a larger board"
        if least.bits > self._max_bits:
            cause = f"more than the {self._max_bits} allowed; raise --max-bits"
        raise ValueError(f"{snr_db:g} dB takes {least.bits} bits a row, {cause}")

    def for_rate(self, board: Board, rows_per_second: float) -> Plan:
        """The most accurate design that reaches `rows_per_second`."""
        if not 0 < rows_per_second < math.inf:
            raise ValueError(f"rows per second must be above 0, got {rows_per_second}")
        plans: list[Plan] = []
        for window_bits, rank in self._settings(board):
            # Later settings are worse bit for bit, so only a longer code is worth a fit.
            least = 1 + max((plan.design.bytes_in for plan in plans), default=0)
            fastest_here = self._guess(board, 1, window_bits, rank)
            if not fastest_here or fastest_here.rate < rows_per_second:
                continue
            for size in reversed(_sizes(least, self._most_bytes)):
                if size * rows_per_second > board.link_rate:
                    continue
                guess = self._guess(board, size, window_bits, rank)
                if guess and guess.rate >= rows_per_second:
                    plan = self._plan(board, self._fit(window_bits, rank, bits=8 * size), rank)
                    if plan and plan.design.rate >= rows_per_second:
                        plans.append(plan)
                        break
        if plans:
            return max(plans, key=lambda plan: plan.snr_db)
        guesses = (self._guess(board, 1, *setting) for setting in self._settings(board))
        fastest = max(filter(None, guesses), key=lambda design: design.rate)
        raise ValueError(
            f"{board.name} reaches at most {fastest.rate:.3g} rows/s, even at 8 bits a row, not "
            f"{rows_per_second:.3g}; the limit is its {fastest.limit}"
        )

    def curve(self, plan: Plan) -> list[Point]:
        """The plan's codec, and others of a quarter, a half and twice its size."""
        params = plan.design.params
        sizes = {round(params.row_bytes * factor) for factor in (0.25, 0.5, 2)} - {params.row_bytes}
        points = [
            self._fit(params.window_bits, plan.max_rank, bits=8 * size)
            for size in sizes
            if 0 < size <= self._most_bytes
        ]
        return sorted([*points, Point(plan.snr_db, params)], key=lambda point: point.bits)

    def design(self, board: Board, job: DenseParams) -> Design | None:
        return fastest_design(board, job, on_chip=self._on_chip)

    def _settings(self, board: Board) -> list[tuple[int, int | None]]:
        """The window widths and caps on rank to try, best first."""
        require_known_chip(board)
        ranks: list[int | None] = [self._max_rank]
        if self._kernel == "reconstruct" and not self._max_rank:
            ranks = [*dict.fromkeys(min(rank, self._columns) for rank in RANKS)]
        settings = [
            (window_bits, rank)
            for window_bits in self._windows
            for rank in ranks
            if self._guess(board, 1, window_bits, rank)
        ]
        if not settings:
            require_fit(board, self._job(1, self._windows[-1], ranks[-1]))
        return settings

    def _plans_from(self, board: Board, point: Point, rank: int | None) -> Iterator[Plan]:
        plan = self._plan(board, point, rank)
        if plan:
            yield plan
        if plan and not plan.design.is_short_of_resources:
            return
        size, window_bits = point.job.row_bytes, point.job.window_bits
        longer = range(size + 1, min(size + _SPARE_BYTES, self._most_bytes) + 1)
        guesses = filter(None, (self._guess(board, n, window_bits, rank) for n in longer))
        best = max(guesses, key=lambda design: design.rate, default=None)
        if not best or (plan and best.rate <= plan.design.rate):
            return
        if plan := self._plan(board, self._fit(window_bits, rank, bits=8 * best.bytes_in), rank):
            yield plan

    def _plan(self, board: Board, point: Point, rank: int | None) -> Plan | None:
        design = self.design(board, point.job)
        return Plan(board, point.snr_db, design, rank) if design else None

    def _guess(self, board: Board, size: int, window_bits: int, rank: int | None) -> Design | None:
        """The design for a codec that is not fitted yet."""
        try:
            return self.design(board, self._job(size, window_bits, rank))
        except ValueError:  # more memory than any kernel has
            return None

    def _job(self, size: int, window_bits: int, rank: int | None, **widths: int) -> DenseParams:
        shared: dict[str, Any] = {"row_bytes": size, "window_bits": window_bits, "port_bits": 32}
        if self._kernel == "weighted_sum":
            return WeightedSumParams(vectors=self._scored.shape[1], **shared, **widths)
        rank = min(rank or self._columns, self._columns)
        return ReconstructParams(max_rank=rank, max_columns=self._columns, **shared, **widths)

    def _fit_codec(
        self,
        window_bits: int,
        rank: int | None,
        bits: int | None = None,
        snr_db: float | None = None,
    ) -> Point:
        size: dict[str, Any] = {"bits": bits} if bits else {"snr_db": snr_db}
        aim = f"{bits} bits" if bits else f"{snr_db:g} dB"
        progress.step(f"Fitting a codec for {aim} with {window_bits}-bit windows")
        codec = codecs.Quadir(**size, window_bits=window_bits, max_rank=rank, **self._options)
        codec.fit(self._rows, weights=self._weights)
        row_bytes = codec.form_.row_bytes
        if self._kernel == "reconstruct":
            job = RowTables.from_codec(codec).job(np.zeros((1, row_bytes), np.uint8))
            return Point(codec.snr_db_, ReconstructParams.for_job(job, port_bits=32))
        table_bits = max(MIN_TABLE_BITS, ScoreTables.from_codec(codec, self._scored).table_bits)
        return Point(codec.snr_db_, self._job(row_bytes, window_bits, rank, table_bits=table_bits))


def _sizes(least: int, most: int) -> list[int]:
    """Row sizes in bytes, no more than about 3% apart once that is more than a byte."""
    return [size for size in range(least, most + 1) if size % (1 << (size // 64).bit_length()) == 0]
