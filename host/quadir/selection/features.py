"""What decides each OpenCL kernel's time, from one pass over the rows and a sample of entries.

A picture of a matrix cannot show these: at a million nonzeros a pixel covers hundreds of rows,
while the kernels pad in slices of 16, and read one to four bytes for each value.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.devices.opencl.spmv_layouts import (
    ABREAST,
    BLOCK,
    CPU_SLICES,
    FREE_PADDING,
    ORDERED_ENTRIES,
    SLICE,
    cut_blocks,
)
from quadir.sparse.rounding import MAX_ROW_SUM, compiled, span

_SAMPLES = 1024
# Multiples of the golden ratio fall evenly, and never in step with a matrix's own period.
_PLACES = np.sort(np.arange(_SAMPLES) * (math.sqrt(5) - 1) / 2 % 1)
_SAMPLING_MARGIN = 0.9
_LINE = 16  # entries of x in a cache line
_SHORT_SPAN = 1 << 16  # columns that a 16-bit index reaches
_VALUE_BITS = 24
_NEGLIGIBLE = 1e-6  # of a row's peak, below which an entry rounds to zero
_NEARBY = 16
_FAR = np.int32(2**31 - 1)
_ROUNDED_SIZE = 0.25 / _NEGLIGIBLE  # the mean integer, where values share no step


def features(matrix: sparse.csr_array) -> NDArray[np.float64]:
    return np.array(list(named_features(matrix).values()), np.float64)


def named_features(matrix: sparse.csr_array) -> dict[str, float]:
    """Of a canonical matrix with at least one entry. Sizes are logarithms, base 2."""
    indptr, indices, nonzeros = matrix.indptr, matrix.indices, matrix.nnz
    rows, columns = matrix.shape
    entries = (_PLACES * nonzeros).astype(indptr.dtype)
    homes = np.searchsorted(indptr, entries, side="right") - 1
    lengths = indptr[homes + 1] - indptr[homes]
    sharing, above, beside = _neighbours(indptr, indices, entries, homes)
    slots, changes, largest_run, first_half, empty = _slices(indptr)
    blocks = cut_blocks(indptr, ORDERED_ENTRIES)
    abreast, runs, steady = _runs(indptr, blocks)
    ell_span, coo_span, csr_span = _spans(indptr, indices, cut_blocks(indptr, BLOCK), blocks)
    values = matrix.data[entries]
    sizes = np.abs(values)
    kept = sizes > _NEGLIGIBLE * _row_peaks(indptr, matrix.data, entries, homes)
    integers = _as_integers(sizes)
    # Rounding moves the end of a very long row into rows of its own, which share no diagonals.
    moved = (entries - indptr[homes]) * min(integers.mean(), _ROUNDED_SIZE) > MAX_ROW_SUM
    dia_slots = SLICE / np.where(moved, 1, sharing)
    dia_runs = np.bincount(homes // (SLICE * CPU_SLICES), dia_slots) / dia_slots.sum()
    return {
        "dia padding": math.log2(dia_slots.mean()),
        "ell padding": math.log2(slots / nonzeros),
        "row length": math.log2(nonzeros / rows),
        "dia padding after rounding": math.log2(max(1, dia_slots @ kept / max(1, kept.sum()))),
        "entries kept in rounding": kept.mean(),
        "dia imbalance": abs(dia_slots[homes < rows // 2].sum() / dia_slots.sum() - 0.5),
        "largest dia work-item": dia_runs.max(),
        "nonzeros": math.log2(nonzeros),
        "rows": math.log2(rows),
        "columns": math.log2(columns),
        "row length at an entry": np.log2(lengths).mean(),
        "empty rows": empty / rows,
        "rows as long as the last": steady / rows,
        "whole diagonals": np.mean(sharing == SLICE),
        "slices that change length": changes * SLICE / rows,
        "largest ell work-item": largest_run / slots,
        "ell imbalance": abs(first_half / slots - 0.5),
        "entries abreast": abreast / nonzeros,
        "runs a row": runs / rows,
        "largest block": np.diff(indptr[blocks]).max() / nonzeros,
        "ell wide columns": ell_span >= _SHORT_SPAN,
        "coo wide columns": coo_span >= _SHORT_SPAN,
        "csr wide columns": csr_span >= _SHORT_SPAN,
        "span": math.log2(1 + csr_span),
        "distance to the row above": np.log2(1.0 + above).mean(),
        "near the row above": np.mean(above < _LINE),
        "distance along the row": np.log2(beside).mean(),
        "all ones": values.min() == values.max() > 0,
        "value bytes": int(integers.max() >= 1 << 7) + int(integers.max() >= 1 << 15),
        "values equal along rows": np.mean(values == matrix.data[indptr[homes]]),
        "values distinct": math.log2(len(np.unique(sizes))),
    }


def usable_formats(rows: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each row of features, the formats that pad so little that no device refuses them."""
    limits = np.array([FREE_PADDING["dia"], FREE_PADDING["ell"]])
    paddings, row_lengths = rows[:, :2], rows[:, [2]]
    padded = paddings + np.minimum(row_lengths, 0) <= np.log2(_SAMPLING_MARGIN * limits)
    return np.column_stack([np.ones_like(padded), padded])


def _as_integers(sizes: NDArray[np.float64]) -> NDArray[np.int64]:
    """Foresees how wide the rounded values will be, without the cost of rounding them all."""
    integers = np.rint(np.ldexp(sizes, _VALUE_BITS - math.frexp(sizes.max())[1])).astype(np.int64)
    return integers // np.gcd.reduce(integers)


@compiled
def _neighbours(indptr: NDArray, indices: NDArray, entries: NDArray, homes: NDArray) -> NDArray:
    """For each entry: the rows of its slice that share its diagonal, and its nearest neighbours.

    An entry that shares with m rows costs DIA 16 / m slots, so a sample gives the padding unbiased.
    """
    found = np.zeros((3, len(entries)), np.int64)
    for sample, entry in enumerate(entries):
        home = homes[sample]
        column, first = int(indices[entry]), home - home % SLICE
        for row in range(first, min(first + SLICE, len(indptr) - 1)):
            found[0, sample] += _distance(indptr, indices, row, column + row - home) == 0
        found[1, sample] = _distance(indptr, indices, max(home - 1, 0), column)
        found[2, sample] = max(1, column - indices[entry - 1]) if entry > indptr[home] else 1
    return found


@compiled
def _row_peaks(indptr: NDArray, values: NDArray, entries: NDArray, homes: NDArray) -> NDArray:
    """The largest magnitude near each entry in its row."""
    peaks = np.zeros(len(entries))
    for sample, entry in enumerate(entries):
        start, stop = indptr[homes[sample]], indptr[homes[sample] + 1]
        for value in values[max(start, entry - _NEARBY) : min(stop, entry + _NEARBY)]:
            peaks[sample] = max(peaks[sample], abs(value))
    return peaks


@compiled
def _distance(indptr: NDArray, indices: NDArray, row: int, column: int) -> int:
    """From a column to the row's nearest entry, up to the reach of a short index."""
    low, high = indptr[row], indptr[row + 1]
    while low < high:
        middle = low + (high - low) // 2
        low, high = (middle + 1, high) if indices[middle] < column else (low, middle)
    after = indices[low] - column if low < indptr[row + 1] else _SHORT_SPAN
    before = column - indices[low - 1] if low > indptr[row] else _SHORT_SPAN
    return min(after, before, _SHORT_SPAN)


@compiled
def _slices(indptr: NDArray) -> tuple[int, int, int, int, int]:
    """ELL's slots, its changes of length, its largest work-item and first half; empty rows."""
    rows = len(indptr) - 1
    slots = changes = before = in_run = largest_run = first_half = empty = 0
    for first in range(0, rows, SLICE):
        longest = 0
        for row in range(first, min(first + SLICE, rows)):
            length = indptr[row + 1] - indptr[row]
            longest, empty = max(longest, length), empty + (length == 0)
        slots, changes, before = slots + SLICE * longest, changes + (longest != before), longest
        in_run = SLICE * longest + (in_run if first % (SLICE * CPU_SLICES) else 0)
        largest_run = max(largest_run, in_run)
        first_half = slots if first < rows // 2 else first_half
    return slots, changes, largest_run, first_half, empty


@compiled
def _runs(indptr: NDArray, blocks: NDArray) -> tuple[int, int, int]:
    """CSR's entries that lie abreast, its runs of equal rows, and rows as long as the last."""
    longest = ORDERED_ENTRIES // ABREAST
    counts, seen = np.zeros(longest + 2, np.int64), np.empty(longest + 2, np.int64)
    abreast = runs = steady = before = 0
    for block in range(len(blocks) - 1):
        kinds = 0
        for row in range(blocks[block], blocks[block + 1]):
            length = min(indptr[row + 1] - indptr[row], longest + 1)
            if not counts[length]:
                seen[kinds], kinds = length, kinds + 1
            counts[length] += 1
            steady, before = steady + (length == before), length
        for length in seen[:kinds]:
            abreast += counts[length] // ABREAST * ABREAST * length
            counts[length] = 0
        runs += kinds
    return abreast, runs, steady


@compiled
def _spans(
    indptr: NDArray, indices: NDArray, coo_blocks: NDArray, csr_blocks: NDArray
) -> tuple[int, int, int]:
    """The widest range of columns in any slice of ELL, block of COO and block of CSR."""
    rows = len(indptr) - 1
    firsts, lasts = np.empty(rows, np.int32), np.empty(rows, np.int32)
    for row in range(rows):
        start, stop = np.uint32(indptr[row]), np.uint32(indptr[row + 1])
        firsts[row] = indices[start] if start < stop else _FAR
        lasts[row] = indices[np.uint32(stop - 1)] if start < stop else 0
    slices = np.minimum(np.arange(0, rows + SLICE, SLICE), rows)
    ell, coo = _widest(firsts, lasts, slices), _widest(firsts, lasts, coo_blocks)
    return ell, coo, _widest(firsts, lasts, csr_blocks)


@compiled
def _widest(firsts: NDArray, lasts: NDArray, cuts: NDArray) -> int:
    widest = 0
    for part in range(len(cuts) - 1):
        least, most = _FAR, np.int32(0)
        for row in span(cuts, part):
            least, most = min(least, firsts[row]), max(most, lasts[row])
        widest = max(widest, int(most - least))
    return widest
