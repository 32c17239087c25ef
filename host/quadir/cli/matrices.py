"""The options and inputs that every command on a sparse matrix shares."""

from __future__ import annotations

import argparse
import warnings
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from quadir.cli.outcome import Outcome
from quadir.readers import read_vectors
from quadir_hw.spmv.job import FORMATS

if TYPE_CHECKING:
    from scipy import sparse


def add_product_arguments(group: argparse._ActionsContainer, default_x: str) -> None:
    group.add_argument("--x", metavar="FILE", help=f"the vector to multiply ({default_x})")
    group.add_argument(
        "--format", choices=("auto", *FORMATS), default="auto", type=str.lower, help="(auto)"
    )
    group.add_argument(
        "--tol", type=float, default=1e-6, metavar="T", help="error bound, down to 1e-12 (1e-6)"
    )


def read_matrix(path: str, *, with_x: bool = True) -> tuple[sparse.csr_array, Outcome]:
    from quadir.sparse.readers import read_sparse
    from quadir.sparse.readers.entries import check_claim

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        matrix = read_sparse(path)
    try:
        check_claim(matrix.shape[0], matrix.shape[1], matrix.nnz, with_x=with_x)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return matrix, describe_matrix(matrix, path, [str(warning.message) for warning in caught])


def describe_matrix(matrix: sparse.csr_array, source: str, notes: list[str]) -> Outcome:
    rows, columns = matrix.shape
    report = {"source": source, "rows": rows, "columns": columns, "nonzeros": matrix.nnz}
    line = f"{rows:,} × {columns:,} with {matrix.nnz:,} nonzeros, from {source}"
    lines = [("Matrix", line), *(("Note", note) for note in notes)]
    return Outcome({"matrix": report | {"notes": notes}}, lines)


def read_x(path: str, length: int) -> NDArray[np.float64]:
    """One vector, or several as columns, from a table, a NumPy file or Matrix Market."""
    if not path.lower().removesuffix(".gz").endswith(".mtx"):
        return read_vectors(path, length)
    stored, _ = read_matrix(path)
    if length not in stored.shape or 0 in stored.shape:
        raise ValueError(f"{path}: has shape {stored.shape}, but each vector needs {length} values")
    vectors = (stored if stored.shape[0] == length else stored.T).toarray()
    return vectors.ravel() if vectors.size == length else vectors
