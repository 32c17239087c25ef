"""Seeded families of sparsity patterns. Each takes a generator and a rough number of nonzeros."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse

from quadir.selection.corpus.patterns import from_rows, log_uniform, renumbered, with_blocks

Family = Callable[[Generator, int], sparse.csr_array]


def _diagonals(rng: Generator, size: int, offsets: NDArray, kept: float = 1) -> sparse.csr_array:
    columns = np.arange(size, dtype=np.int32)[:, None] + np.unique(offsets).astype(np.int32)
    present = (columns >= 0) & (columns < size)
    if kept < 1:
        present &= rng.random(columns.shape, np.float32) < kept
    return from_rows(present.sum(axis=1), columns[present], size)


def _scattered(rng: Generator, lengths: NDArray, width: int) -> sparse.csr_array:
    """Rows of these lengths, spread over the whole width or a window about the diagonal."""
    lengths = np.minimum(lengths, width).astype(np.int32)
    window = width if rng.random() < 0.3 else log_uniform(rng, min(4, width), width)
    strides = np.maximum(window // np.maximum(lengths, 1), 1).astype(np.int32)
    centres = np.arange(len(lengths)) * (width / len(lengths))
    firsts = np.clip(centres - strides * lengths / 2, 0, width - strides * lengths).astype(np.int32)
    # One entry in each stride keeps a row's columns distinct and in order.
    places = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    steps = strides.repeat(lengths)
    jitter = (rng.random(len(places), np.float32) * steps).astype(np.int32) % steps
    return from_rows(lengths, firsts.repeat(lengths) + places * steps + jitter, width)


def stencil(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Finite differences on a grid of one to three dimensions, with some unknowns at each point."""
    dimensions, reach = rng.choice([1, 2, 2, 3, 3]), rng.choice([1, 1, 1, 2])
    points = np.array(list(itertools.product(range(-reach, reach + 1), repeat=dimensions)))
    if rng.random() < 0.6:
        points = points[np.count_nonzero(points, axis=1) <= 1]
    unknowns = rng.choice([1, 1, 1, 1, 2, 3, 4])
    size = max(2, nonzeros // (len(points) * unknowns**2))
    side = max(2, round(size ** (1 / dimensions)))
    return with_blocks(_diagonals(rng, size, points @ side ** np.arange(dimensions)), unknowns)


def mesh(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """A stencil made irregular: points are missing, or numbered out of order within a window."""
    grid = stencil(rng, nonzeros)
    size = grid.shape[0]
    if rng.random() < 0.5:
        order = np.flatnonzero(rng.random(size) > log_uniform(rng, 1, 300) / 1000)
    else:
        order = np.argsort(np.arange(size) + log_uniform(rng, 2, size) * rng.random(size))
    return renumbered(grid, order)


def banded(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Adjacent or scattered diagonals, whole or with entries missing."""
    count = log_uniform(rng, 1, min(200, math.isqrt(nonzeros) // 3))
    kept = 1 if rng.random() < 0.25 else rng.uniform(0.12, 1)
    size = int(nonzeros / (count * kept))
    reach = count if rng.random() < 0.4 else log_uniform(rng, count, max(count, size // 4))
    return _diagonals(rng, size, rng.choice(reach, count, replace=False) - reach // 2, kept)


def even_rows(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Rows of one length, or nearly, as in nearest-neighbour graphs and hashed features."""
    length = log_uniform(rng, 1, 200)
    rows = nonzeros // length + 1
    lengths = rng.binomial(length, rng.choice([1, rng.uniform(0.6, 1)]), rows)
    return _scattered(rng, lengths, max(length, int(rows * rng.choice([1, rng.lognormal(0, 1)]))))


def uneven_rows(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Log-normal row lengths, which change at every row or hold for runs of them."""
    mean, run = log_uniform(rng, 2, 300), rng.choice([1, log_uniform(rng, 2, 500)])
    rows = nonzeros // mean + 1
    weights = rng.lognormal(0, rng.uniform(0.05, 1.5), rows // run + 1).repeat(run)[:rows]
    return _scattered(rng, np.ceil(weights * (mean - 0.5) / weights.mean()), max(rows, 4 * mean))


def graph(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Power-law degrees, with nodes shuffled or in order of degree."""
    nodes = nonzeros // log_uniform(rng, 2, min(80, math.isqrt(nonzeros) // 3))
    ends = (nodes * rng.random((2, nonzeros)) ** rng.uniform(1.2, 5)).astype(np.int32)
    if rng.random() < 0.6:
        ends = rng.permutation(nodes).astype(np.int32)[ends]
    return sparse.csr_array((np.ones(nonzeros), tuple(ends)), shape=(nodes, nodes))


def hypersparse(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """About an entry a row, or fewer, so that many rows are empty."""
    mean = log_uniform(rng, 25, 300) / 100
    rows = int(min(nonzeros, 10**6) / mean)
    return _scattered(rng, rng.poisson(mean, rows), int(rows * rng.lognormal(-0.5, 1)) + 8)


def oblong(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """A few long rows, as in a linear programme, or the transpose."""
    rows = log_uniform(rng, 2, 3 * math.isqrt(nonzeros))
    weights = rng.lognormal(0, rng.uniform(0, 1), rows)
    width = int(nonzeros / min(rows, log_uniform(rng, 1, 30)))
    wide = _scattered(rng, np.ceil(weights * nonzeros / weights.sum()), width)
    return wide if rng.random() < 0.6 else wide.T.tocsr()


def block_diagonal(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Dense blocks, of one size or many."""
    largest = log_uniform(rng, 2, math.isqrt(nonzeros))
    least = rng.choice([largest, int(rng.integers(1, largest + 1))])
    sizes = rng.integers(least, largest + 1, 4 * nonzeros // (least + largest) ** 2 + 1)
    lengths, firsts = sizes.repeat(sizes), (sizes.cumsum() - sizes).repeat(sizes)
    shifts = (firsts - lengths.cumsum() + lengths).repeat(lengths)
    return from_rows(lengths, np.arange(len(shifts)) + shifts, len(lengths))


def block_sparse(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Small dense blocks in an irregular pattern, as in finite elements and pruned networks."""
    side = min(rng.choice([2, 3, 3, 4, 6, 8, 16, 32]), math.isqrt(nonzeros // 500) + 1)
    outline = even_rows if rng.random() < 0.4 else uneven_rows
    return with_blocks(outline(rng, nonzeros // side**2), side)


def bordered(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """A band with a few long rows and columns, as in circuits and constrained problems."""
    band = banded(rng, nonzeros)
    size, count = band.shape[0], log_uniform(rng, 1, 50)
    lengths = np.zeros(size, np.int32)
    lengths[rng.integers(size, size=count)] = nonzeros * rng.uniform(0.005, 0.2) / count + 1
    border = _scattered(rng, lengths, size)
    return band + border + border.T


def coupled(rng: Generator, nonzeros: int) -> sparse.csr_array:
    """Two systems of different kinds, one after the other."""
    share = rng.uniform(0.5, 0.97)
    first = (stencil, banded, even_rows)[rng.integers(3)](rng, int(share * nonzeros))
    second = (uneven_rows, graph, mesh)[rng.integers(3)](rng, int((1 - share) * nonzeros) + 500)
    parts = [first, second][:: rng.choice([1, -1])]
    lengths = np.concatenate([np.diff(part.indptr) for part in parts])
    columns = np.r_[parts[0].indices, parts[1].indices + parts[0].shape[1]]
    return from_rows(lengths, columns, first.shape[1] + second.shape[1])


FAMILIES: tuple[Family, ...] = (
    stencil,
    mesh,
    banded,
    even_rows,
    uneven_rows,
    graph,
    hypersparse,
    oblong,
    block_diagonal,
    block_sparse,
    bordered,
    coupled,
)
