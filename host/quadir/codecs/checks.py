"""Checks on what users pass to a codec, and the chunks in which rows are taken."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

CHUNK_VALUES = 1 << 20
LARGEST_VALUE = 1e100  # squares and their sums must stay finite
SMALLEST_SCALE = 1e-100  # and must not vanish


def chunks(rows: int, columns: int) -> Iterator[slice]:
    step = max(64, CHUNK_VALUES // max(columns, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def check_integer(name: str, value: Any, least: int, most: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(f"{name} must be a whole number from {least} to {most}, got {value!r}")


def check_window_bits(window_bits: Any) -> None:
    if not isinstance(window_bits, Integral) or int(window_bits) not in (4, 8):
        raise ValueError(f"window_bits must be 4 or 8, got {window_bits!r}")


def check_finite(rows: np.ndarray, numbers: np.ndarray | range) -> None:
    """Refuse NaN, infinity and absurd values, naming the first by its row's entry in `numbers`."""
    if rows.dtype.kind != "f" or max(-float(rows.min()), float(rows.max())) <= LARGEST_VALUE:
        return
    row, column = np.argwhere(~(np.abs(rows) <= np.float64(LARGEST_VALUE)))[0]
    value = rows[row, column]
    found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
    raise ValueError(
        f"the data holds {found} at row {numbers[row]}, column {column} (counting from 0); "
        f"values must be finite and within ±{LARGEST_VALUE:g}"
    )


def check_scale(values: np.ndarray, subject: str) -> None:
    peak = max(-float(values.min()), float(values.max()))
    if peak and not SMALLEST_SCALE <= peak <= 4 * LARGEST_VALUE:
        raise ValueError(
            f"{subject} of {peak:.3g} cannot be fitted; "
            f"rescale to between {SMALLEST_SCALE:g} and {LARGEST_VALUE:g}"
        )


def check_column_order(fitted: Iterable[Any], given: Iterable[Any], subject: str) -> None:
    """Refuse named columns that stand elsewhere than they did in fitting."""
    fitted, given = ([str(name).casefold() for name in names] for names in (fitted, given))
    known = set(fitted)
    for place, (before, now) in enumerate(zip(fitted, given, strict=False), 1):
        if now != before and now in known:
            raise ValueError(
                f"{subject} {now!r} in place {place}, where the codec was fitted with {before!r}; "
                f"put them in its order, which starts {','.join(fitted[:6])}"
            )


def as_weights(weights: ArrayLike, columns: int) -> np.ndarray:
    """Weights (d,) or (d, k) as a float64 (d, k) array."""
    vectors = np.asarray(weights)
    if vectors.dtype.kind not in "biuf":
        raise ValueError(f"weights must be real numbers, got {vectors.dtype}")
    if vectors.ndim not in (1, 2) or len(vectors) != columns or vectors.size == 0:
        raise ValueError(
            f"weights must have shape ({columns},) or ({columns}, k), one value per column of "
            f"the data, got {vectors.shape}"
        )
    if not np.isfinite(vectors).all():
        raise ValueError("weights hold NaN or infinity")
    return vectors.astype(np.float64).reshape(columns, -1)


def as_codes(codes: ArrayLike, row_bytes: int) -> np.ndarray:
    """Codes as an (n, row_bytes) array. A memory map is neither copied nor read."""
    array = np.asarray(codes)
    if array.dtype != np.uint8:
        raise ValueError(f"codes must be uint8, as encode returns them, got {array.dtype}")
    if array.shape[1:] != (row_bytes,):
        raise ValueError(f"codes must have shape (rows, {row_bytes}), got {array.shape}")
    return array
