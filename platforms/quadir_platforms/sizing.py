"""The fastest design of a dense kernel that a board can hold and feed, and what limits it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil

from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.packet import WORD_BYTES
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms.fitting import NAMES, shortfall
from quadir_platforms.flows import Board
from quadir_platforms.links import rows_per_second

DenseParams = WeightedSumParams | ReconstructParams

LINK, RETURN_TRAFFIC, CLOCK = "link", "return traffic", "clock"
# Rates this close count as equal, and the smaller design wins.
_SAME_RATE = 0.999


@dataclass(frozen=True)
class Design:
    """`limit` is `LINK`, `RETURN_TRAFFIC`, `CLOCK`, or the resources that a faster design lacks.

    `bytes_in` and `bytes_out` cross the link for each row. Rates are in rows per second.
    """

    params: DenseParams
    bytes_in: int
    bytes_out: int
    link_rate: float
    kernel_rate: float
    limit: str

    @property
    def rate(self) -> float:
        return min(self.link_rate, self.kernel_rate)

    @property
    def is_short_of_resources(self) -> bool:
        return self.limit not in (LINK, RETURN_TRAFFIC, CLOCK)


def fastest_design(board: Board, job: DenseParams, *, on_chip: bool = False) -> Design | None:
    """`job` with the port and folding that suit the board. With `on_chip`, no result goes back."""
    bytes_in, bytes_out = job.row_bytes, 0 if on_chip else _result_bytes(job)
    if board.baud:
        link_rate = board.link_rate / (bytes_in + bytes_out)
    else:
        link_rate = rows_per_second(board.link_rate, bytes_in, bytes_out)
    link_limit = RETURN_TRAFFIC if bytes_out > bytes_in else LINK

    best: Design | None = None
    lacking: dict[float, list[str]] = {}
    for params in _candidates(board, job, link_rate):
        rate = 1e6 * board.clock_mhz / _cycles_per_row(params)
        if best and _SAME_RATE * min(rate, link_rate) <= best.rate:
            continue
        if short := shortfall(board, params):
            lacking.setdefault(min(rate, link_rate), [NAMES[name] for name in short])
        else:
            limit = link_limit if rate >= _SAME_RATE * link_rate else CLOCK
            best = Design(params, bytes_in, bytes_out, link_rate, rate, limit)
    if best and (faster := [rate for rate in lacking if _SAME_RATE * rate > best.rate]):
        return replace(best, limit=" and ".join(lacking[min(faster)]))
    return best


def _result_bytes(job: DenseParams) -> int:
    return job.result_bytes if isinstance(job, WeightedSumParams) else WORD_BYTES * job.max_columns


def _cycles_per_row(params: DenseParams) -> float:
    if isinstance(params, WeightedSumParams):
        return float(params.cycles_per_row)
    return float(params.cycles_per_row())


def _candidates(board: Board, job: DenseParams, link_rate: float) -> Iterator[DenseParams]:
    """Smallest first, so that nothing larger is chosen unless it is faster."""
    for port_bits in PORT_WIDTHS:
        if isinstance(job, WeightedSumParams):
            with suppress(ValueError):
                yield replace(job, port_bits=port_bits)
            continue
        # Enough multipliers for the link, or as many as the port can use, and ever fewer.
        port_rate = 1e6 * board.clock_mhz * port_bits / 8 / max(job.row_bytes, _result_bytes(job))
        work = job.max_rank * job.max_columns
        enough = work * min(link_rate, port_rate) / (1e6 * board.clock_mhz)
        for budget in sorted({ceil(enough * 0.8**step) for step in range(-2, 30)}):
            with suppress(ValueError):
                yield replace(job, port_bits=port_bits, multipliers=budget)
