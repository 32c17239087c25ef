"""Rows that hold a fill value or NaN."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from quadir.readers.lazy import Rows, row_blocks


def find_missing(rows: Rows, fill: float) -> NDArray[np.bool_]:
    """For each row, whether it holds `fill` or NaN."""
    # A Python float compares in the rows' own precision, in which the fill value was stored.
    with np.errstate(over="ignore"):
        blocks = (block for _, block in row_blocks(rows, rows.shape[1]))
        return np.concatenate([((b == float(fill)) | (b != b)).any(axis=1) for b in blocks])


class CompleteRows:
    """The rows of `whole` that are not `missing`.

    They are what a codec is fitted to. `encode_to_file` keeps the places of the others, which
    then decode and score as NaN.
    """

    ndim = 2

    def __init__(self, whole: Rows, fill: float) -> None:
        self.whole, self.missing = whole, find_missing(whole, fill)
        self._kept = np.flatnonzero(~self.missing)
        if len(self._kept) == 0:
            raise ValueError(f"every row holds {fill:g} or NaN; is one column all missing?")
        self.shape, self.dtype = (len(self._kept), whole.shape[1]), whole.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        return self.whole[self._kept[rows]]
