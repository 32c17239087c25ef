"""Cuts a matrix into column tiles, each as wide as the unit's buffer for x."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from quadir_hw.jit import jit
from quadir_hw.packet import ceil_div
from quadir_hw.spmv.job import IntegerMatrix

MOST_ROWS = np.iinfo(np.int32).max
# Rarer empty columns cost under 2% of the clocks, which is not worth renumbering the rest.
_NONZEROS_PER_EMPTY_COLUMN = 100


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
            used = np.zeros(columns, dtype=bool)
            used[indices] = True
            if (columns - np.count_nonzero(used)) * _NONZEROS_PER_EMPTY_COLUMN > matrix.nonzeros:
                sent, indices = used, (np.cumsum(used, dtype=indices.dtype) - 1)[indices]
        sources = np.flatnonzero(sent)
        # NumPy allocates, here and elsewhere, because Numba's large arrays miss out on huge pages.
        tiles = cls(
            width,
            sources,
            np.zeros(ceil_div(len(sources), width) + 1, np.int64),
            np.empty(matrix.nonzeros, np.int32),
            np.empty(matrix.nonzeros, np.uint16),
            np.empty(matrix.nonzeros, np.int32),
        )
        outputs = tiles.starts, tiles.rows, tiles.columns, tiles.values
        _sort_by_tile(matrix.indptr, indices, matrix.values, width.bit_length() - 1, *outputs)
        return tiles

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


@jit()
def _sort_by_tile(
    indptr: NDArray,
    indices: NDArray,
    values: NDArray,
    column_bits: int,
    starts: NDArray,
    rows: NDArray,
    columns: NDArray,
    sorted_values: NDArray,
) -> None:
    """A counting sort. Neighbours mostly share a tile, so its counter stays in a register."""
    tile = count = 0
    for column in indices:
        if column >> column_bits != tile:
            starts[tile + 1] += count
            tile, count = column >> column_bits, 0
        count += 1
    starts[:] = np.cumsum(starts)
    starts[tile + 1 :] += count

    free = starts.copy()
    tile = place = 0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            if column >> column_bits != tile:
                free[tile] = place
                tile = column >> column_bits
                place = free[tile]
            rows[place], sorted_values[place] = row, values[entry]
            columns[place] = column - (tile << column_bits)
            place += 1
