"""The one form in which the host keeps a user's sparse matrix, and the limits on it."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

MAX_DIMENSION = 1 << 28
MAX_NONZEROS = 1 << 30
# Columns take no memory until there is an x, so a matrix that is only read may have more.
MAX_UNUSED_COLUMNS = (1 << 31) - 2


def check_size(rows: int, columns: int, nonzeros: int, most_columns: int = MAX_DIMENSION) -> None:
    if not (0 <= rows <= MAX_DIMENSION and 0 <= columns <= most_columns):
        raise ValueError(
            f"a matrix may have 0 to {MAX_DIMENSION} rows and 0 to {most_columns} columns, "
            f"got {rows} x {columns}"
        )
    if not 0 <= nonzeros <= MAX_NONZEROS:
        raise ValueError(f"a matrix may have 0 to {MAX_NONZEROS} entries, got {nonzeros}")


def check_real(dtype: np.dtype, name: str) -> None:
    if dtype.kind == "c":
        raise ValueError(f"{name} has complex values, and only real ones are supported")
    if dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got {dtype}")


def canonical(
    matrix: Any, most_columns: int = MAX_DIMENSION, *, copy: bool = True
) -> sparse.csr_array:
    """A float64 CSR copy with sorted 32-bit indexes, duplicates summed and zeros left out.

    Without `copy`, it shares the arrays of a matrix that needs no change.
    """
    if isinstance(matrix, str | os.PathLike):
        raise ValueError(f"expected a matrix, got the path {matrix}; quadir.read_sparse reads one")
    if hasattr(matrix, "matvec"):
        raise ValueError("expected a matrix, got an operator; pass the matrix that it came from")
    source: Any = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    check_real(source.dtype, "the matrix")
    if source.ndim != 2:
        raise ValueError(f"the matrix must have two dimensions, got shape {source.shape}")
    rows, columns = source.shape
    entries = source.nnz if sparse.issparse(source) else int(np.count_nonzero(source))
    check_size(rows, columns, entries, most_columns)
    with np.errstate(over="ignore"):
        result = sparse.csr_array(_as_float64(source))
    if not (result.has_canonical_format and result.data.all()):
        result = result.copy()
        result.sum_duplicates()
        result.eliminate_zeros()
    elif copy and sparse.issparse(source) and source.format == "csr":
        result = result.copy()
    if not np.isfinite(result.data).all():
        entry = int(np.argmin(np.isfinite(result.data)))
        row = np.searchsorted(result.indptr, entry, side="right") - 1
        raise ValueError(
            f"the matrix holds {result.data[entry]} at row {row}, column {result.indices[entry]} "
            "(counting from 0); values must be finite in float64"
        )
    result.indptr = result.indptr.astype(np.int32, copy=False)
    result.indices = result.indices.astype(np.int32, copy=False)
    return result


def checked_vector(vector: ArrayLike, length: int, name: str) -> NDArray[np.float64]:
    """A contiguous float64 vector of the given length, from a 1-D array or one column."""
    array = np.asarray(vector)
    check_real(array.dtype, name)
    if array.shape not in ((length,), (length, 1)):
        raise ValueError(f"{name} must have {length} entries for this matrix, got {array.shape}")
    return np.ascontiguousarray(array.reshape(-1), dtype=np.float64)


def check_finite(vector: NDArray[np.float64], name: str) -> None:
    if not np.isfinite(vector).all():
        index = np.argmin(np.isfinite(vector))
        raise ValueError(f"{name}[{index}] is {vector[index]}; values must be finite")


def _as_float64(source: Any) -> Any:
    """Cast before any duplicates are summed, since a narrow type would wrap. CSR is not copied."""
    if not sparse.issparse(source):
        return source.astype(np.float64)
    if source.format in ("csr", "csc", "bsr"):
        arrays = source.data, source.indices, source.indptr
        copy = type(source)(arrays, shape=source.shape, copy=source.format != "csr")
        # SciPy's conversions trust these indexes, and crash on bad ones.
        copy.check_format(full_check=True)
    else:
        copy = source.tocoo(copy=True)
    copy.data = copy.data.astype(np.float64, copy=False)
    return copy
