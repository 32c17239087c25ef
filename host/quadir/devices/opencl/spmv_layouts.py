"""Each sparse format as the arrays that its OpenCL kernel reads.

A product is bound by the bytes it reads, so values are as narrow as they can be, and columns count
from the least one in their block or slice.

CSR and COO cut the rows into blocks of at most `BLOCK` rows and entries, or one longer row. For a
CPU, CSR's blocks are larger and their rows are ordered by length: rows of equal length lie eight
abreast, with no padding.

ELL and DIA cut the rows into slices of 16. A slice is a run of lines, each with one slot for each
of its rows, so that a nonzero never costs more than 16 slots.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir.sparse.rounding import compiled
from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.spmv.packets import estimate
from quadir_hw.spmv.params import SpmvParams

BLOCK = 2048
SLICE = 16
ABREAST = 8
ORDERED_ENTRIES = 16_384
CPU_SLICES = 32  # to a work-item
# Slots for each nonzero, or each row if those are more, up to which a format is never refused.
# Past them, it hardly ever beats CSR.
FREE_PADDING = {"dia": 6, "ell": 3}


class Layout(NamedTuple):
    """The kernel's arrays, in order, its macros, and how many blocks or slices there are."""

    arrays: list[NDArray]
    macros: dict[str, object]
    parts: int


def _check_padding(matrix: IntegerMatrix, format: str, slots: int) -> None:
    """Slices pad less than the gateware does. Where even they pad much, its limit decides."""
    if slots > FREE_PADDING[format] * max(matrix.nonzeros, matrix.shape[0]):
        estimate(SpmvParams(), matrix, format)


def lay_out(matrix: IntegerMatrix, format: str, *, cpu: bool) -> Layout:
    indptr = np.asarray(matrix.indptr, np.int32)
    indices = np.asarray(matrix.indices, np.int32)
    values = matrix.values.astype(_narrowest(matrix.values), copy=False)
    macros: dict[str, object] = {
        "VALUE": {1: "char", 2: "short", 4: "int"}[values.itemsize],
        "COLUMN": "ushort",
        "ONES": 0,
    }
    if format == "dia":
        starts, offsets, slots = _diagonal_slots(indptr, indices, matrix.shape[1])
        _check_padding(matrix, format, SLICE * len(offsets))
        lines = _scattered(values, slots, SLICE * len(offsets))
        return Layout([starts, offsets, lines], macros, len(starts) - 1)

    rows = matrix.shape[0]
    ordered = cpu and format == "csr"
    if format == "ell":
        cuts = np.r_[0:rows:SLICE, rows]
    else:
        cuts = cut_blocks(indptr, ORDERED_ENTRIES if ordered else BLOCK)
    bases, columns = _rebased(indptr[cuts], indices)
    if columns.max(initial=0) < 1 << 16:
        columns = columns.astype(np.uint16)
    else:
        macros["COLUMN"] = "uint"
    if format == "ell":
        starts, slots = _ell_slots(indptr)
        _check_padding(matrix, format, SLICE * int(starts[-1]))
        padded = [_scattered(array, slots, SLICE * int(starts[-1])) for array in (columns, values)]
        return Layout([starts, bases, *padded], macros, len(cuts) - 1)

    blocks = np.column_stack([cuts, indptr[cuts], bases]).astype(np.int32)
    row_marks: list[NDArray]
    if ordered:
        sources = np.empty(len(values), np.int32)
        row_marks = [*_order_rows(indptr, cuts, sources)]
        columns, values = columns[sources], values[sources]
    elif format == "csr":
        row_marks = [(indptr[1:] - indptr[cuts[:-1]].repeat(np.diff(cuts))).astype(np.uint16)]
    else:
        places = np.arange(rows) - cuts[:-1].repeat(np.diff(cuts))
        row_marks = [places.astype(np.uint16).repeat(np.diff(indptr))]
    if (values == 1).all():
        macros["ONES"], values = 1, values[:0]
    return Layout([blocks, *row_marks, columns, values], macros, len(cuts) - 1)


def _narrowest(values: NDArray[np.int32]) -> type[np.signedinteger]:
    peak = max(int(values.max(initial=0)), ~int(values.min(initial=0)))
    return np.int8 if peak < 1 << 7 else np.int16 if peak < 1 << 15 else np.int32


def _scattered(entries: NDArray, slots: NDArray[np.int64], size: int) -> NDArray:
    padded = np.zeros(size, entries.dtype)
    padded[slots] = entries
    return padded


@compiled
def cut_blocks(indptr: NDArray[np.int32], entries: int) -> NDArray[np.int64]:
    """The first row of each block, and then the number of rows."""
    cuts, rows = [0], len(indptr) - 1
    for row in range(1, rows):
        if indptr[row + 1] - indptr[cuts[-1]] > entries or row - cuts[-1] == BLOCK:
            cuts.append(row)
    cuts.append(rows)
    return np.array(cuts)


@compiled
def _rebased(firsts: NDArray[np.int32], indices: NDArray[np.int32]) -> tuple[NDArray, NDArray]:
    """The least column between each two of `firsts`, and every column less its base."""
    bases, columns = np.zeros(len(firsts), np.int32), np.empty(len(indices), np.uint32)
    for part in range(len(firsts) - 1):
        if firsts[part] < firsts[part + 1]:
            bases[part] = indices[firsts[part] : firsts[part + 1]].min()
        for k in range(firsts[part], firsts[part + 1]):
            columns[k] = indices[k] - bases[part]
    return bases, columns


@compiled
def _order_rows(
    indptr: NDArray[np.int32], cuts: NDArray[np.int64], sources: NDArray[np.int32]
) -> tuple[NDArray[np.uint16], NDArray[np.int32], NDArray[np.int32]]:
    """The order of each block's rows, its first run, and each run's row length and row count.

    Fills `sources` with the entry that goes to each place.
    """
    order = np.empty(len(indptr) - 1, np.uint16)
    first_runs, runs = np.zeros(len(cuts), np.int32), np.empty((len(order), 2), np.int32)
    count = place = 0
    for block in range(len(cuts) - 1):
        starts = indptr[cuts[block] : cuts[block + 1] + 1]
        lengths = starts[1:] - starts[:-1]
        rows = np.argsort(lengths, kind="mergesort")
        at = 0
        while at < len(rows):
            length, stop = lengths[rows[at]], at
            while stop < len(rows) and lengths[rows[stop]] == length:
                order[cuts[block] + stop] = rows[stop]
                stop += 1
            runs[count, 0], runs[count, 1], count = length, stop - at, count + 1
            while at < stop:
                lanes = ABREAST if stop - at >= ABREAST else 1
                for lane in range(lanes):
                    start = starts[rows[at + lane]]
                    for k in range(length):
                        sources[place + lanes * k + lane] = start + k
                at, place = at + lanes, place + lanes * length
        first_runs[block + 1] = count
    return order, first_runs, runs[:count]


def _ell_slots(indptr: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Each slice's first line, and each entry's slot. A slice is as long as its longest row."""
    lengths = np.diff(indptr)
    rows = np.arange(len(lengths))
    starts = np.r_[0, np.maximum.reduceat(lengths, rows[::SLICE]).cumsum()]
    firsts = SLICE * (starts[rows // SLICE] - indptr[:-1]) + rows % SLICE
    return starts.astype(np.int32), firsts.repeat(lengths) + SLICE * np.arange(indptr[-1])


@compiled
def _diagonal_slots(
    indptr: NDArray[np.int32], indices: NDArray[np.int32], width: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    """Each slice's first line, each line's offset, and each entry's slot."""
    rows = len(indptr) - 1
    starts = np.zeros(-(-rows // SLICE) + 1, np.int32)
    offsets, slots = np.empty(len(indices), np.int32), np.empty(len(indices), np.int64)
    lines = np.full(rows + width, -1, np.int32)  # the latest line of each diagonal
    count = 0
    for row in range(rows):
        for k in range(indptr[row], indptr[row + 1]):
            diagonal = indices[k] - row + rows
            if lines[diagonal] < starts[row // SLICE]:
                lines[diagonal], offsets[count] = count, diagonal - rows
                count += 1
            slots[k] = SLICE * lines[diagonal] + row % SLICE
        starts[row // SLICE + 1] = count
    return starts, offsets[:count], slots
