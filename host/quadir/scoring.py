"""From a codec and weights to integer tables, and from integer sums back to scores."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

from quadir.codecs.checks import as_codes, as_weights, check_column_order
from quadir.codecs.decoder import Decoder
from quadir.codecs.form import AdditiveForm
from quadir_hw.weighted_sum.job import WeightedSumJob

MIN_TABLE_BITS = 18
MAX_TABLE_BITS = 32
# Rounding may add this share to the squared error that the codes already carry.
ROUNDING_SHARE = 0.01
# Float tables are made for this many entries at a time, however many weight vectors there are.
_BATCH_ENTRIES = 1 << 18

_thread_pools = functools.cache(ThreadpoolController)
_limiting = threading.RLock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Leave BLAS's threads asleep: once woken, they spin on cores that the kernel needs."""
    with _limiting, _thread_pools().limit(limits=1, user_api="blas"):
        yield


@dataclass(frozen=True, eq=False)
class ScaledTables:
    """Integer tables, with a scale and an offset for each result that a kernel makes from them."""

    tables: NDArray[np.int32]
    scale: NDArray[np.float64]
    offset: NDArray[np.float64]

    @property
    def width(self) -> int:
        """Results per row."""
        return len(self.scale)

    @property
    def row_bytes(self) -> int:
        _, windows, levels = self.tables.shape
        return windows if levels == 256 else windows // 2

    def scores(
        self, integers: NDArray[np.integer], out: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """A job's results in the data's units."""
        scaled = np.multiply(integers, self.scale, out=out)
        scaled += self.offset
        return scaled


@dataclass(frozen=True, eq=False)
class ScoreTables(ScaledTables):
    """Integer tables for `k` scores: `score = (Σ_w tables[v, w, window_w]) * scale[v] + offset[v]`.

    Each score has its own scale and its own width, so it does not depend on the others.
    """

    table_bits: int

    @classmethod
    @one_blas_thread()
    def from_codec(cls, codec: Decoder, weights: ArrayLike) -> ScoreTables:
        """Tables for `codec.decode(codes) @ weights`, with weights of shape (d,) or (d, k)."""
        form = fitted_form(codec)
        matrix = as_weights(weights, form.columns)
        if labels := getattr(weights, "axes", None):  # a pandas series or frame
            check_column_order(codec.headings_, labels[0], "the weights have")
        # Powers of two scale exactly, and keep squared errors clear of overflow and underflow.
        unit = np.ldexp(0.5, np.frexp(np.abs(matrix).max(axis=0))[1])
        matrix = matrix / unit
        batch = max(1, _BATCH_ENTRIES // (form.windows << form.window_bits))
        parts = []
        for start in range(0, matrix.shape[1], batch):
            columns = matrix[:, start : start + batch]
            parts.append(cls.from_floats(*form.tables(columns), codec.score_error(columns)))
        tables, scale, offset = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("tables", "scale", "offset")
        )
        bits = max(part.table_bits for part in parts)
        reach = np.abs(offset) + scale * form.windows * 2.0 ** (bits - 1)
        if (reach > np.finfo(np.float64).max / np.maximum(unit, 1)).any():
            raise ValueError(f"weights near {unit.max():.0e} give scores too large for float64")
        return cls(tables, scale * unit, offset * unit, bits)

    @classmethod
    def from_floats(cls, tables: ArrayLike, offset: ArrayLike, error: ArrayLike) -> ScoreTables:
        """Round float tables of shape (k, windows, 16 or 256), each score to its least width.

        `error` is the RMS error that each score has before rounding; 0 asks for the widest tables.
        """
        entries = np.asarray(tables, dtype=np.float64)
        _check_floats(entries, np.asarray(offset), np.asarray(error))
        centre, reach = centre_and_reach(entries)
        peak = reach.max(axis=1)
        # Each window adds an independent error that is uniform over one step.
        bits = least_bits(peak * np.sqrt(entries.shape[1] / 12), error)
        limit = largest_entry(bits)
        scale = np.where(peak > 0, peak / limit, 1.0)
        steps = entries - centre[:, :, None]
        steps /= scale[:, None, None]
        np.clip(np.rint(steps, out=steps), -limit[:, None, None], limit[:, None, None], out=steps)
        return cls(steps.astype(np.int32), scale, centre.sum(axis=1) + offset, int(bits.max()))

    def job(self, codes: ArrayLike) -> WeightedSumJob:
        return WeightedSumJob(self.tables, checked_codes(codes, self.row_bytes))


def _check_floats(tables: NDArray, offset: NDArray, error: NDArray) -> None:
    if tables.ndim != 3 or tables.shape[2] not in (16, 256) or tables.size == 0:
        raise ValueError(f"tables must have shape (k, windows, 16 or 256), got {tables.shape}")
    if tables.shape[2] == 16 and tables.shape[1] % 2:
        raise ValueError(f"4-bit windows must fill whole bytes, got {tables.shape[1]} windows")
    if offset.shape != tables.shape[:1]:
        raise ValueError(f"offset must have shape {tables.shape[:1]}, got {offset.shape}")
    if not (np.isfinite(tables).all() and np.isfinite(offset).all()):
        raise ValueError("the tables or offsets hold NaN or infinity")
    if not (error >= 0).all():
        raise ValueError(f"error must be at least 0, got {error.min()}")


def largest_entry(bits: NDArray[np.int64] | int) -> NDArray[np.float64]:
    """The largest magnitude that a signed word of this width holds with either sign."""
    return np.ldexp(1.0, bits - 1) - 1


def least_bits(noise: ArrayLike, error: ArrayLike) -> NDArray[np.int64]:
    """For each RMS error, the least width at which rounding stays within `ROUNDING_SHARE` of it.

    Rounding to a width adds an RMS error of `noise / largest_entry(width)`.
    """
    widths = np.arange(MIN_TABLE_BITS, MAX_TABLE_BITS)
    rounding = np.outer(1 / largest_entry(widths), np.asarray(noise, dtype=np.float64))
    return MIN_TABLE_BITS + (rounding > np.multiply(ROUNDING_SHARE**0.5, error)).sum(axis=0)


def centre_and_reach(tables: NDArray[np.float64]) -> tuple[NDArray, NDArray]:
    """The middle of each window's entries, which costs no bits as an offset, and their reach."""
    low, high = tables.min(axis=-1) / 2, tables.max(axis=-1) / 2
    return high + low, high - low


def fitted_form(codec: Decoder) -> AdditiveForm:
    """The additive form of a fitted codec."""
    if not hasattr(codec, "form_"):
        raise ValueError(f"expected a fitted codec, got {type(codec).__name__}: call fit first")
    return codec.form_


def checked_codes(codes: ArrayLike, row_bytes: int) -> NDArray[np.uint8]:
    array = as_codes(codes, row_bytes)
    if len(array) == 0:
        raise ValueError("codes are empty: there are 0 rows")
    return array
