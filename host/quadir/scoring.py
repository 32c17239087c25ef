"""From a codec and weights to integer tables, and from integer sums back to scores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadir_hw.weighted_sum.job import WeightedSumJob

MIN_TABLE_BITS = 18
MAX_TABLE_BITS = 32
# Rounding may add this share to the squared error that the codes already carry.
ROUNDING_SHARE = 0.01
# Float tables are made for this many entries at a time, however many weight vectors there are.
_BATCH_ENTRIES = 1 << 21


@dataclass(frozen=True, eq=False)
class ScoreTables:
    """Integer tables for `k` scores: `score = (Σ_w tables[v, w, window_w]) * scale[v] + offset[v]`.

    Each score has its own scale and its own width, so it does not depend on the others.
    """

    tables: NDArray[np.int32]
    scale: NDArray[np.float64]
    offset: NDArray[np.float64]
    table_bits: int

    @classmethod
    def from_codec(cls, codec: Any, weights: ArrayLike) -> ScoreTables:
        """Tables for `codec.decode(codes) @ weights`, with weights of shape (d,) or (d, k)."""
        form = fitted_form(codec)
        matrix = checked_weights(weights, len(form.mean))
        # Powers of two scale exactly, and keep squared errors clear of overflow and underflow.
        unit = np.ldexp(0.5, np.frexp(np.abs(matrix).max(axis=0))[1])
        matrix = matrix / unit
        batch = max(1, _BATCH_ENTRIES // (form.windows << form.window_bits))
        parts = []
        for start in range(0, matrix.shape[1], batch):
            columns = matrix[:, start : start + batch]
            parts.append(cls.from_floats(*form.tables(columns), codec.score_error(columns)))
        return cls(
            np.concatenate([part.tables for part in parts]),
            np.concatenate([part.scale for part in parts]) * unit,
            np.concatenate([part.offset for part in parts]) * unit,
            max(part.table_bits for part in parts),
        )

    @classmethod
    def from_floats(cls, tables: ArrayLike, offset: ArrayLike, error: ArrayLike) -> ScoreTables:
        """Round float tables of shape (k, windows, 16 or 256), each score to its least width.

        `error` is the RMS error that each score has before rounding; 0 asks for the widest tables.
        """
        entries = np.asarray(tables, dtype=np.float64)
        if entries.ndim != 3 or entries.shape[2] not in (16, 256) or entries.size == 0:
            raise ValueError(f"tables must have shape (k, windows, 16 or 256), got {entries.shape}")
        if not (np.isfinite(entries).all() and np.isfinite(offset).all()):
            raise ValueError("the tables or offsets contain NaN or infinity")
        # A constant per window belongs in the offset, where it costs no bits.
        low, high = entries.min(axis=2) / 2, entries.max(axis=2) / 2
        centre, peak = high + low, (high - low).max(axis=1)
        bits = least_table_bits(peak, entries.shape[1], np.asarray(error, dtype=np.float64))
        limit = largest_entry(bits)
        scale = np.where(peak > 0, peak / limit, 1.0)
        steps = entries - centre[:, :, None]
        steps /= scale[:, None, None]
        np.clip(np.rint(steps, out=steps), -limit[:, None, None], limit[:, None, None], out=steps)
        return cls(steps.astype(np.int32), scale, centre.sum(axis=1) + offset, int(bits.max()))

    @property
    def vectors(self) -> int:
        return len(self.tables)

    @property
    def window_bits(self) -> int:
        return self.tables.shape[2].bit_length() - 1

    @property
    def row_bytes(self) -> int:
        return self.tables.shape[1] * self.window_bits // 8

    def job(self, codes: ArrayLike) -> WeightedSumJob:
        return WeightedSumJob(self.tables, checked_codes(codes, self.row_bytes))

    def scores(
        self, sums: NDArray[np.int64], out: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """Scores, in the data's units, from the job's sums."""
        scaled = np.multiply(sums, self.scale, out=out)
        scaled += self.offset
        return scaled


def largest_entry(bits: NDArray[np.int64]) -> NDArray[np.float64]:
    """The largest magnitude that a signed word of this width holds with either sign."""
    return np.ldexp(1.0, bits - 1) - 1


def least_table_bits(
    peak: NDArray[np.float64], windows: int, error: NDArray[np.float64]
) -> NDArray[np.int64]:
    """For each score, the least width at which rounding stays within `ROUNDING_SHARE`."""
    widths = np.arange(MIN_TABLE_BITS, MAX_TABLE_BITS)
    # Each window adds an independent error that is uniform over one step.
    rounding = np.outer(1 / largest_entry(widths), peak) * np.sqrt(windows / 12)
    return MIN_TABLE_BITS + (rounding > np.sqrt(ROUNDING_SHARE) * error).sum(axis=0)


def fitted_form(codec: Any) -> Any:
    """The additive form of a fitted codec."""
    if not hasattr(codec, "form_"):
        raise ValueError(f"expected a fitted codec, got {type(codec).__name__}: call fit first")
    return codec.form_


def checked_weights(weights: ArrayLike, columns: int) -> NDArray[np.float64]:
    """Weights as a finite (columns, k) matrix."""
    array = np.asarray(weights)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"weights must be real numbers, got {array.dtype}")
    if array.ndim not in (1, 2) or len(array) != columns or array.size == 0:
        raise ValueError(
            f"the codec has {columns} columns, so weights must have shape ({columns},) or "
            f"({columns}, k), got {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError("weights contain NaN or infinity")
    return array.astype(np.float64, copy=False).reshape(columns, -1)


def checked_codes(codes: ArrayLike, row_bytes: int) -> NDArray[np.uint8]:
    """Codes as an (n, row_bytes) array. A memory map is neither copied nor read."""
    array = np.asarray(codes)
    if array.dtype != np.uint8:
        raise ValueError(f"codes must be uint8, as encode returns them, got {array.dtype}")
    if array.ndim != 2 or array.shape[1] != row_bytes:
        raise ValueError(f"codes must have shape (rows, {row_bytes}), got {array.shape}")
    if len(array) == 0:
        raise ValueError("codes are empty: there are 0 rows")
    return array
