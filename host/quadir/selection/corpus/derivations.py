"""Large matrices derived from a real one: a variation of it, and then an enlargement."""

import math

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from quadir.selection.corpus.patterns import from_rows, renumbered, with_blocks, with_new_values

_KEEPS_VALUES = 0.7


def derive(rng: Generator, parent: sparse.csr_array, nonzeros: int) -> sparse.csr_array:
    varied = _vary(rng, parent)
    # A part of a tiny or lopsided matrix may hold next to nothing.
    part = varied if 3 * varied.nnz >= max(varied.shape) else parent
    enlarge = (_copies, _copies, _interleaved, _blocked, _extruded)[rng.integers(5)]
    matrix = sparse.csr_array(enlarge(rng, part, nonzeros / part.nnz))
    return matrix if rng.random() < _KEEPS_VALUES else with_new_values(rng, matrix)


def _vary(rng: Generator, matrix: sparse.csr_array) -> sparse.csr_array:
    rows, columns = matrix.shape
    kinds = ["same", "same", "transposed", "cropped", "rows sorted"]
    kind = rng.choice(kinds + ["triangle", "banded", "shuffled"] * (rows == columns))
    if kind == "transposed":
        return matrix.T.tocsr()
    if kind == "cropped":
        kept = rng.uniform(0.3, 0.9)
        first = rng.uniform(0, 1 - kept)
        spans = (slice(int(first * n), math.ceil((first + kept) * n)) for n in matrix.shape)
        return matrix[tuple(spans)]
    if kind == "rows sorted":
        return matrix[np.argsort(np.diff(matrix.indptr), kind="stable")]
    if kind == "triangle":
        return sparse.tril(matrix, format="csr")
    if kind == "banded":
        return renumbered(matrix, reverse_cuthill_mckee(matrix))
    return renumbered(matrix, rng.permutation(rows)) if kind == "shuffled" else matrix


def _copies(rng: Generator, matrix: sparse.csr_array, factor: float) -> sparse.csr_array:
    """Copies down the diagonal."""
    count, width = math.ceil(factor), matrix.shape[1]
    columns = (width * np.arange(count)[:, None] + matrix.indices).ravel()
    lengths = np.tile(np.diff(matrix.indptr), count)
    return from_rows(lengths, columns, count * width, np.tile(matrix.data, count))


def _interleaved(rng: Generator, matrix: sparse.csr_array, factor: float) -> sparse.csr_array:
    """Independent fields, numbered point by point."""
    fields = min(math.ceil(factor), int(rng.choice([2, 3, 4, 8, 20, 64])))
    together = sparse.kron(matrix, sparse.eye_array(fields), format="csr")
    return _copies(rng, together, factor / fields)


def _blocked(rng: Generator, matrix: sparse.csr_array, factor: float) -> sparse.csr_array:
    """Coupled unknowns at each point."""
    side = min(math.isqrt(math.ceil(factor)), int(rng.choice([2, 3, 4, 6])))
    return _copies(rng, with_blocks(matrix, side), factor / side**2)


def _extruded(rng: Generator, matrix: sparse.csr_array, factor: float) -> sparse.csr_array:
    """Layers, each point joined to its neighbours in the layers on either side."""
    rows, columns = matrix.shape
    if rows != columns:
        return _copies(rng, matrix, factor)
    layers = _copies(rng, matrix, max(2, factor * matrix.nnz / (matrix.nnz + 2 * rows)))
    weight = float(np.median(np.abs(matrix.data)))
    return layers + sparse.diags_array([weight] * 2, offsets=[-rows, rows], shape=layers.shape)
