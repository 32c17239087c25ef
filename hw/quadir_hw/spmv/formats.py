"""Lays a tiled matrix out as the slots of each format, padding included."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir_hw.jit import jit
from quadir_hw.spmv.job import check_padding
from quadir_hw.spmv.tiling import Tiles


class Run(NamedTuple):
    """A stretch of slots within one tile, for DIA and ELL with `width` slots in every row."""

    start: int
    tile: int
    width: int = 1
    steps: NDArray[np.int64] | None = None  # DIA: from the diagonal before to each diagonal


class Slots(NamedTuple):
    """What one format streams, in order. The unit is never sent the `rows` of CSR, DIA or ELL."""

    rows: NDArray[np.int32]
    columns: NDArray[np.uint16]
    values: NDArray[np.int32]
    ends: NDArray[np.bool_]  # a row's last slot in its run


class TooManySlots(Exception):
    """The layout was abandoned, as it could not beat a format that was already weighed."""


class _Bands(NamedTuple):
    """A tile's diagonals, in bands that share a pass over the rows that any of them crosses."""

    offsets: NDArray[np.int64]
    first_rows: NDArray[np.int64]
    widths: NDArray[np.int64]
    sizes: NDArray[np.int64]


def lay_out(
    tiles: Tiles, format: str, diagonals: int, most_slots: float
) -> tuple[list[Run], Slots]:
    """Padding is counted, and refused if need be, before any of it is allocated."""

    def check_size(slots: int) -> None:
        check_padding(format, slots, len(tiles.values))
        if slots > most_slots:
            raise TooManySlots

    nonzeros = Slots(tiles.rows, tiles.columns, tiles.values, tiles.row_ends)
    if format == "dia":
        return _dia(tiles, nonzeros, diagonals, check_size)
    if format == "ell":
        return _ell(tiles, nonzeros, check_size)
    return [Run(tiles.starts[tile], tile) for tile in tiles.occupied], nonzeros


def _blank(count: int) -> Slots:
    return Slots._make(np.zeros(count, dtype) for dtype in (np.int32, np.uint16, np.int32, bool))


def _within(tiles: Tiles, nonzeros: Slots, tile: int) -> Slots:
    return Slots._make(each[tiles.starts[tile] : tiles.starts[tile + 1]] for each in nonzeros)


def _ell(
    tiles: Tiles, nonzeros: Slots, check_size: Callable[[int], None]
) -> tuple[list[Run], Slots]:
    """Within a tile, every occupied row is padded to the longest."""
    runs, total = [], 0
    for tile in tiles.occupied:
        lengths = np.diff(np.flatnonzero(_within(tiles, nonzeros, tile).ends), prepend=-1)
        runs.append(Run(total, tile, int(lengths.max())))
        total += runs[-1].width * len(lengths)
    check_size(total)
    slots = _blank(total)
    for run in runs:
        _pad_rows(_within(tiles, nonzeros, run.tile), run.start, run.width, slots)
    return runs, slots


@jit()
def _pad_rows(nonzeros: Slots, start: int, width: int, slots: Slots) -> None:
    """Padding repeats the row's last column, which makes its gap zero."""
    slot = start
    for entry, row in enumerate(nonzeros.rows):
        slots.values[slot] = nonzeros.values[entry]
        stop = slot + 1
        if nonzeros.ends[entry]:
            start = stop = start + width
            slots.ends[stop - 1] = True
        while slot < stop:
            slots.rows[slot], slots.columns[slot] = row, nonzeros.columns[entry]
            slot += 1


def _dia(
    tiles: Tiles, nonzeros: Slots, diagonals: int, check_size: Callable[[int], None]
) -> tuple[list[Run], Slots]:
    height = int(tiles.rows.max(initial=0))
    # Scratch, indexed by offset + height, and shared so that a tile costs only its nonzeros.
    spans = np.full((height + tiles.width, 2), -1, np.int32)
    bands_by_tile, total = {}, 0
    for tile in tiles.occupied:
        found = np.sort(_find_diagonals(_within(tiles, nonzeros, tile), height, spans))
        firsts = np.arange(0, len(found), diagonals)
        first_rows = np.minimum.reduceat(spans[found, 0], firsts).astype(np.int64)
        widths = np.diff(firsts, append=len(found))
        sizes = widths * (np.maximum.reduceat(spans[found, 1], firsts) - first_rows + 1)
        spans[found] = -1
        bands_by_tile[tile] = _Bands(found - height, first_rows, widths, sizes)
        total += int(sizes.sum())
        check_size(total)

    runs, slots, start = [], _blank(total), 0
    for tile, bands in bands_by_tile.items():
        part = _within(tiles, nonzeros, tile)
        _fill_bands(part, bands, start, tiles.width, height, spans, slots)
        for band, size in enumerate(bands.sizes.tolist()):
            offsets = bands.offsets[band * diagonals :][:diagonals]
            runs.append(Run(start, tile, len(offsets), np.diff(offsets, prepend=offsets[-1] - 1)))
            start += size
    return runs, slots


@jit()
def _find_diagonals(nonzeros: Slots, height: int, spans: NDArray) -> NDArray:
    """List the occupied diagonals, and note each one's first and last row in `spans`."""
    found = np.empty(min(len(nonzeros.rows), len(spans)), np.int64)
    count = 0
    for entry, row in enumerate(nonzeros.rows):
        diagonal = height - row + nonzeros.columns[entry]
        if spans[diagonal, 0] < 0:
            spans[diagonal, 0] = row
            found[count] = diagonal
            count += 1
        spans[diagonal, 1] = row
    return found[:count]


@jit()
def _fill_bands(
    nonzeros: Slots,
    bands: _Bands,
    slot: int,
    tile_width: int,
    height: int,
    homes: NDArray,
    slots: Slots,
) -> None:
    """Slots that fall off the tile wrap round, and hold zero. `homes` is scratch."""
    origins = np.empty(len(bands.widths), np.int64)  # where each band would put row 0
    first = 0
    for band, width in enumerate(bands.widths):
        offsets, first_row = bands.offsets[first : first + width], bands.first_rows[band]
        origins[band] = slot - first_row * width
        for place, offset in enumerate(offsets):
            homes[height + offset] = band, place
        for row in range(first_row, first_row + bands.sizes[band] // width):
            for offset in offsets:
                slots.rows[slot], slots.columns[slot] = row, (row + offset) & (tile_width - 1)
                slot += 1
            slots.ends[slot - 1] = True
        first += width
    for entry, row in enumerate(nonzeros.rows):
        diagonal = height - row + nonzeros.columns[entry]
        band, place = homes[diagonal, 0], homes[diagonal, 1]
        slots.values[origins[band] + row * bands.widths[band] + place] = nonzeros.values[entry]
