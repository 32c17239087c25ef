"""A matrix as the two images that the CNN of Zhao, Li, Liao and Shen reads."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.sparse.rounding import compiled

SIDE = 128
_OCTAVES = 32


def density_image(matrix: sparse.csr_array) -> NDArray[np.float64]:
    """Each region's nonzeros over its size. The binary image is where this is above zero.

    In a matrix smaller than the image, an entry covers several pixels.
    """
    if not matrix.nnz:
        return np.zeros((SIDE, SIDE))
    row_edges, column_edges = map(_edges, matrix.shape)
    counts = _count(matrix.indptr[row_edges], matrix.indices, column_edges)
    density = counts / np.outer(np.diff(row_edges), np.diff(column_edges).astype(float))
    return density[np.ix_(*(np.arange(SIDE) * cells // SIDE for cells in density.shape))]


def shades(matrix: sparse.csr_array) -> NDArray[np.uint8]:
    """Both images in a byte a pixel: 0 if empty, else 1 to 255 for densities of 2**-32 to 1.

    Real densities are tiny and span many decades, so the network reads their logarithm.
    """
    density = density_image(matrix)
    octaves = np.log2(np.maximum(density, 2.0**-_OCTAVES))
    return np.where(density > 0, np.rint(255 + 254 * octaves / _OCTAVES), 0).astype(np.uint8)


def _edges(length: int) -> NDArray[np.int64]:
    cells = min(SIDE, length)
    return np.array([-(-cell * length // cells) for cell in range(cells + 1)])


@compiled
def _count(firsts: NDArray, indices: NDArray, column_edges: NDArray) -> NDArray[np.int64]:
    cells = len(column_edges) - 1
    counts, scale = np.zeros((len(firsts) - 1, cells), np.int64), cells / column_edges[-1]
    for band in range(len(counts)):
        for column in indices[firsts[band] : firsts[band + 1]]:
            # Rounding can put the estimate one cell off.
            cell = min(int(column * scale), cells - 1)
            cell += int(column >= column_edges[cell + 1]) - int(column < column_edges[cell])
            counts[band, cell] += 1
    return counts
