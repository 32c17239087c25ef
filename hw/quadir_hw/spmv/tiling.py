"""Cuts a matrix into column tiles, each as wide as the unit's buffer for x."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from quadir_hw.packet import ceil_div
from quadir_hw.spmv.job import IntegerMatrix

MOST_ROWS = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class Tiles:
    """The nonzeros, ordered by tile, row and column. Tile `t` is `starts[t]:starts[t + 1]`."""

    width: int
    sources: NDArray[np.int64]  # the entry of x behind each column, over all tiles
    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    columns: NDArray[np.uint16]  # within the tile
    values: NDArray[np.int32]

    @classmethod
    def cut(cls, matrix: IntegerMatrix, width: int, *, drop_empty_columns: bool) -> Self:
        """Dropping empty columns saves sending their entries of x, but bends diagonals."""
        rows, columns = matrix.shape
        if rows > MOST_ROWS:
            raise ValueError(f"a matrix may have at most {MOST_ROWS:,} rows, got {rows:,}")
        indices = matrix.indices
        sent = np.ones(columns, dtype=bool)
        if drop_empty_columns:
            sent[:] = False
            sent[indices] = True
            if not sent.all():
                indices = (np.cumsum(sent, dtype=indices.dtype) - 1)[indices]
        sources = np.flatnonzero(sent)
        tiles = ceil_div(len(sources), width)
        column_bits = width.bit_length() - 1
        by_tile = _sort_by_tile(matrix.indptr, indices, matrix.values, tiles, column_bits)
        return cls(width, sources, *by_tile)

    @property
    def occupied(self) -> NDArray[np.int64]:
        """The tiles that hold a nonzero."""
        return np.flatnonzero(np.diff(self.starts))

    def sources_of(self, tile: int) -> NDArray[np.int64]:
        return self.sources[tile * self.width : (tile + 1) * self.width]

    @cached_property
    def row_ends(self) -> NDArray[np.bool_]:
        """Whether each nonzero is the last of its row in its tile."""
        ends = np.empty(len(self.rows), dtype=bool)
        np.not_equal(self.rows[1:], self.rows[:-1], out=ends[:-1])
        ends[self.starts[self.occupied + 1] - 1] = True
        return ends


@njit(cache=True)
def _sort_by_tile(
    indptr: NDArray, indices: NDArray, values: NDArray, tiles: int, column_bits: int
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    sizes = np.zeros(tiles + 1, np.int64)
    for column in indices:
        sizes[(np.int64(column) >> column_bits) + 1] += 1
    starts = np.cumsum(sizes)
    free = starts.copy()
    rows = np.empty(len(values), np.int32)
    columns = np.empty(len(values), np.uint16)
    sorted_values = np.empty(len(values), np.int32)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            column = np.int64(indices[entry])
            tile = column >> column_bits
            place = free[tile]
            free[tile] = place + 1
            rows[place] = row
            columns[place] = column - (tile << column_bits)
            sorted_values[place] = values[entry]
    return starts, rows, columns, sorted_values
