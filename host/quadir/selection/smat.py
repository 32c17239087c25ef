"""The features of SMAT (Li, Tan, Chen and Sun), on which the baseline's tree decides."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

NAMES = (
    "rows",
    "columns",
    "nonzeros",
    "mean row length",
    "longest row",
    "variance of row length",
    "diagonals",
    "share of diagonals over 60% full",
    "DIA fill",
    "ELL fill",
    "power-law exponent",
)


def smat_features(matrix: sparse.csr_array) -> NDArray[np.float64]:
    """Of a canonical matrix that has an entry."""
    rows, columns = matrix.shape
    lengths = np.diff(matrix.indptr)
    of_entry = np.arange(rows, dtype=matrix.indices.dtype).repeat(lengths)
    offsets, filled = np.unique(matrix.indices - of_entry, return_counts=True)
    offsets = offsets.astype(np.int64)
    room = np.minimum(rows, columns - offsets) - np.maximum(0, -offsets)
    return np.array(
        [
            rows,
            columns,
            matrix.nnz,
            lengths.mean(),
            lengths.max(),
            lengths.var(),
            len(offsets),
            np.mean(filled > 0.6 * room),
            matrix.nnz / (len(offsets) * rows),
            matrix.nnz / (int(lengths.max()) * rows),
            _power_law_exponent(lengths),
        ]
    )


def _power_law_exponent(lengths: NDArray) -> float:
    """R in `P(k) ~ k**-R`, by a line through the log-log histogram; 0 with too few lengths."""
    counts = np.bincount(lengths)
    degrees = 1 + np.flatnonzero(counts[1:])
    if len(degrees) < 3:
        return 0.0
    return -float(np.polyfit(np.log(degrees), np.log(counts[degrees]), 1)[0])
