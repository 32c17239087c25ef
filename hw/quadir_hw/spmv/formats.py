"""Lays a tiled matrix out as the slots of each format, padding included."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from quadir_hw.spmv.job import check_padding
from quadir_hw.spmv.tiling import Tiles


class Run(NamedTuple):
    """A stretch of slots within one tile, for DIA and ELL with `width` slots in every row."""

    start: int
    tile: int
    width: int = 1
    steps: NDArray[np.int64] | None = None  # DIA: from the diagonal before to each diagonal


@dataclass(frozen=True, eq=False)
class Slots:
    """What one format streams, in order."""

    runs: list[Run]
    rows: NDArray[np.int32]
    columns: NDArray[np.uint16]
    values: NDArray[np.int32]
    ends: NDArray[np.bool_]  # a row's last slot in its run


class TooManySlots(Exception):
    """The layout was abandoned, as it could not beat a format that was already weighed."""


def lay_out(tiles: Tiles, format: str, diagonals: int, most_slots: float = np.inf) -> Slots:
    """Padding is counted, and refused if need be, before any of it is allocated."""
    if format == "dia":
        return _dia(tiles, diagonals, most_slots)
    if format == "ell":
        return _ell(tiles, most_slots)
    runs = [Run(tiles.starts[tile], tile) for tile in tiles.occupied]
    return Slots(runs, tiles.rows, tiles.columns, tiles.values, tiles.row_ends())


def _check_size(format: str, slots: int, tiles: Tiles, most_slots: float) -> None:
    check_padding(format, slots, len(tiles.values))
    if slots > most_slots:
        raise TooManySlots


def _ell(tiles: Tiles, most_slots: float) -> Slots:
    """Within a tile, every occupied row is padded to the longest."""
    row_starts = np.concatenate([[0], np.flatnonzero(tiles.row_ends()) + 1])
    lengths = np.diff(row_starts)
    first_rows = np.searchsorted(row_starts, tiles.starts[tiles.occupied])
    widths = np.maximum.reduceat(lengths, first_rows)
    padded_lengths = np.repeat(widths, np.diff(first_rows, append=len(lengths)))
    padded_starts = np.concatenate([[0], np.cumsum(padded_lengths)])
    _check_size("ell", int(padded_starts[-1]), tiles, most_slots)

    # Padding repeats the row's last column, which makes its gap zero.
    copies = np.ones(len(tiles.values), np.int32)
    copies[row_starts[1:] - 1] += padded_lengths - lengths
    values = np.zeros(padded_starts[-1], np.int32)
    values[np.cumsum(copies) - copies] = tiles.values
    ends = np.zeros(len(values), dtype=bool)
    ends[padded_starts[1:] - 1] = True
    runs = list(map(Run, padded_starts[first_rows], tiles.occupied, widths))
    return Slots(runs, tiles.rows.repeat(copies), tiles.columns.repeat(copies), values, ends)


class _Bands(NamedTuple):
    """A tile's diagonals, in groups that share a pass over the rows that any of them crosses."""

    offsets: NDArray[np.int64]
    first_rows: NDArray[np.int64]
    widths: NDArray[np.int64]
    sizes: NDArray[np.int64]


def _dia(tiles: Tiles, diagonals: int, most_slots: float) -> Slots:
    height = int(tiles.rows.max(initial=0))
    # Scratch, indexed by offset + height, and shared so that a tile costs only its nonzeros.
    spans = np.full((height + tiles.width, 2), -1, np.int32)
    bands, total = [], 0
    for tile in tiles.occupied:
        part = slice(tiles.starts[tile], tiles.starts[tile + 1])
        found = np.sort(_find_diagonals(tiles.rows[part], tiles.columns[part], height, spans))
        groups = np.arange(0, len(found), diagonals)
        first_rows = np.minimum.reduceat(spans[found, 0], groups).astype(np.int64)
        last_rows = np.maximum.reduceat(spans[found, 1], groups)
        spans[found] = -1
        widths = np.diff(groups, append=len(found))
        bands.append(
            _Bands(found - height, first_rows, widths, widths * (last_rows + 1 - first_rows))
        )
        total += int(bands[-1].sizes.sum())
        _check_size("dia", total, tiles, most_slots)

    slots = Slots(
        [],
        np.empty(total, np.int32),
        np.empty(total, np.uint16),
        np.zeros(total, np.int32),
        np.zeros(total, dtype=bool),
    )
    ranks = np.empty(len(spans), np.int64)
    start = 0
    for tile, band in zip(tiles.occupied, bands, strict=True):
        starts = start + np.cumsum(band.sizes) - band.sizes
        start += band.sizes.sum()
        for group, (first, width) in enumerate(zip(starts, band.widths, strict=True)):
            offsets = band.offsets[group * diagonals :][:width]
            steps = np.diff(offsets, prepend=offsets[-1] - 1)
            slots.runs.append(Run(first, tile, width, steps))
        _trace_bands(band, starts, tiles.width, slots.rows, slots.columns, slots.ends)
        ranks[band.offsets + height] = np.arange(len(band.offsets))
        part = slice(tiles.starts[tile], tiles.starts[tile + 1])
        rows = tiles.rows[part]
        group, place = np.divmod(
            ranks[height - rows.astype(np.int64) + tiles.columns[part]], diagonals
        )
        place += starts[group] + (rows - band.first_rows[group]) * band.widths[group]
        slots.values[place] = tiles.values[part]
    return slots


@njit(cache=True)
def _find_diagonals(rows: NDArray, columns: NDArray, height: int, spans: NDArray) -> NDArray:
    """List the occupied diagonals, and note each one's first and last row in `spans`."""
    found = np.empty(min(len(rows), len(spans)), np.int64)
    count = 0
    for entry, row in enumerate(rows):
        diagonal = height - row + columns[entry]
        if spans[diagonal, 0] < 0:
            spans[diagonal, 0] = row
            found[count] = diagonal
            count += 1
        spans[diagonal, 1] = row
    return found[:count]


@njit(cache=True)
def _trace_bands(
    band: _Bands, starts: NDArray, tile_width: int, rows: NDArray, columns: NDArray, ends: NDArray
) -> None:
    """Give every slot its row and column. Those that fall off the tile wrap, and hold zero."""
    first_diagonal = 0
    for group, slot in enumerate(starts):
        width, first_row = band.widths[group], band.first_rows[group]
        for row in range(first_row, first_row + band.sizes[group] // width):
            for diagonal in range(first_diagonal, first_diagonal + width):
                rows[slot] = row
                columns[slot] = (row + band.offsets[diagonal]) & (tile_width - 1)
                slot += 1
            ends[slot - 1] = True
        first_diagonal += width
