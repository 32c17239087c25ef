"""What generated and derived matrices are both built from."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse


def log_uniform(rng: Generator, least: int, most: int) -> int:
    most = max(least, most)
    return min(most, int(least * math.exp(rng.random() * math.log((most + 1) / least))))


def from_rows(
    lengths: NDArray, columns: NDArray, width: int, values: NDArray | None = None
) -> sparse.csr_array:
    """A matrix from its rows' lengths, and all their columns in order. Values default to 1."""
    indptr = np.r_[0, lengths.cumsum()].astype(np.int32)
    data = np.ones(len(columns)) if values is None else values
    indices = columns.astype(np.int32, copy=False)
    return sparse.csr_array((data, indices, indptr), shape=(len(lengths), width))


def renumbered(matrix: sparse.csr_array, order: NDArray) -> sparse.csr_array:
    """These rows and columns of a square matrix, in this order."""
    result = matrix[order][:, order]
    result.sort_indices()
    return result


def with_blocks(matrix: sparse.csr_array, side: int) -> sparse.csr_array:
    """Each entry becomes a dense square block of its value."""
    if side == 1:
        return matrix
    blocks = matrix.data.repeat(side * side).reshape(-1, side, side)
    shape = side * matrix.shape[0], side * matrix.shape[1]
    return sparse.bsr_array((blocks, matrix.indices, matrix.indptr), shape=shape).tocsr()


def with_new_values(rng: Generator, matrix: sparse.csr_array) -> sparse.csr_array:
    """Values set how many bytes a kernel reads for each entry, so all the usual kinds are drawn."""
    count, lengths = matrix.nnz, np.diff(matrix.indptr)
    kind = rng.choice(["ones", "whole", "few", "by row", "real"], p=[0.2, 0.25, 0.1, 0.05, 0.4])
    if kind == "ones":
        values = np.ones(count)
    elif kind == "whole":
        values = rng.integers(1, 1 + log_uniform(rng, 2, 30_000), count) * rng.choice([1.0, -0.5])
    elif kind == "few":
        values = rng.choice(rng.standard_normal(log_uniform(rng, 2, 1000)), count)
    elif kind == "by row":
        values = (1 / np.maximum(lengths, 1)).repeat(lengths)
    else:
        scales = rng.lognormal(0, rng.choice([0, 2]), len(lengths))
        values = (rng.random(count) - rng.choice([0, 0.5])) * scales.repeat(lengths)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
