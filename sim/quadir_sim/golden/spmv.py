"""Golden model of the sparse matrix-vector unit."""

import numpy as np
from numpy.typing import NDArray

from quadir_hw.spmv.job import IntegerMatrix


def spmv(matrix: IntegerMatrix, x: NDArray[np.int32]) -> NDArray[np.int64]:
    """`y[i] = Σ_j matrix[i, j] * x[j]`, exactly."""
    products = np.multiply(matrix.values, x[matrix.indices], dtype=np.int64)
    filled = np.flatnonzero(np.diff(matrix.indptr))
    sums = np.zeros(matrix.shape[0], np.int64)
    sums[filled] = np.add.reduceat(products, matrix.indptr[filled])
    return sums
