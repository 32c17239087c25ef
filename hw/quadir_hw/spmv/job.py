"""The integer job of a sparse product, which depends on no format, tiling or device."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FORMATS = ("csr", "coo", "dia", "ell")

# DIA and ELL may store this many slots per nonzero, or FREE_SLOTS in all if that is more.
PADDING_LIMIT = 16
FREE_SLOTS = 1 << 20


class PaddingError(ValueError):
    """A format would pad a matrix past the limit."""


def check_padding(format: str, slots: int, nonzeros: int) -> None:
    """Refuse a format that needs at least `slots` stored values, if those are too many."""
    if slots > max(PADDING_LIMIT * nonzeros, FREE_SLOTS):
        raise PaddingError(
            f"{format} would pad {nonzeros:,} nonzeros to at least {slots:,} slots, past the "
            f"limit of {PADDING_LIMIT} per nonzero; use csr, which does not pad"
        )


@dataclass(frozen=True, eq=False)
class IntegerMatrix:
    """A CSR matrix of 32-bit integers. Times an int32 vector it gives exact int64 sums.

    Columns are sorted and distinct within a row. The caller keeps every row's sum of
    ``|a| * |x|`` below ``2**63``.
    """

    shape: tuple[int, int]
    indptr: NDArray[np.signedinteger]
    indices: NDArray[np.signedinteger]
    values: NDArray[np.int32]

    def __post_init__(self) -> None:
        rows, columns = self.shape
        if self.values.dtype != np.int32:
            raise ValueError(f"values must be int32, got {self.values.dtype}")
        if len(self.indptr) != rows + 1:
            raise ValueError(f"indptr must have {rows + 1} entries, got {len(self.indptr)}")
        if self.indptr[0] != 0 or np.any(self.indptr[1:] < self.indptr[:-1]):
            raise ValueError("indptr must start at 0 and never fall")
        if not self.indptr[-1] == len(self.indices) == len(self.values):
            raise ValueError(
                f"indptr counts {self.indptr[-1]} entries, but there are "
                f"{len(self.indices)} indices and {len(self.values)} values"
            )
        if self.nonzeros and not 0 <= self.indices.min() <= self.indices.max() < columns:
            raise ValueError(
                f"indices must lie in 0..{columns - 1}, "
                f"got {self.indices.min()}..{self.indices.max()}"
            )
        starts_row = np.zeros(self.nonzeros + 1, dtype=bool)
        starts_row[self.indptr] = True
        if np.any((self.indices[1:] <= self.indices[:-1]) & ~starts_row[1:-1]):
            raise ValueError("indices must be sorted and distinct within each row")

    @property
    def nonzeros(self) -> int:
        return len(self.values)
