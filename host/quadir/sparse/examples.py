"""Generated matrices of the kinds that people multiply, for demonstrations and benchmarks."""

import math

import numpy as np
from scipy import sparse


def stencil(nonzeros: int) -> sparse.csr_array:
    """The five-point Laplacian of a square grid, with at least about this many nonzeros."""
    side = math.ceil(math.sqrt(nonzeros / 5)) + 1
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


def power_law(nonzeros: int, seed: int = 0) -> sparse.csr_array:
    """A graph's adjacency matrix. Degrees average 10 and fall off with exponent 2.25."""
    rng = np.random.default_rng(seed)
    nodes, edges = nonzeros // 10 + 2, nonzeros + nonzeros // 8
    ranks = (nodes * rng.random((2, edges)) ** 5).astype(np.int32)
    ends = rng.permutation(nodes).astype(np.int32)[ranks]
    graph = sparse.csr_array((np.ones(edges), tuple(ends)), shape=(nodes, nodes))
    graph.data[:] = 1
    return graph


def many_valued(nonzeros: int, seed: int = 0) -> sparse.csr_array:
    """Twenty entries a row, scattered near the diagonal, all different, over several decades."""
    rng = np.random.default_rng(seed)
    size = nonzeros // 20 + 1
    rows = np.arange(size, dtype=np.int32).repeat(21)
    columns = (rows + rng.integers(-2000, 2001, len(rows), np.int32)) % size
    values = rng.standard_normal(len(rows)) * rng.lognormal(0, 2, size)[rows]
    return sparse.csr_array((values, (rows, columns)), shape=(size, size))
