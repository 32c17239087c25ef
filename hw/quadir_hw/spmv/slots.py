"""Fits slots into words: as many to each word as its widest gap and widest value allow."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from quadir_hw.jit import jit
from quadir_hw.spmv.formats import Slots
from quadir_hw.spmv.words import COO_ROW_BITS, GAP_WIDTH_BITS


class Coding(NamedTuple):
    """How one unit codes the slots of one format."""

    slot_bits: NDArray[np.int64]  # by the count of slots in the word, less one
    lane_bits: int
    column_bits: int
    mark_bits: int
    has_gaps: bool


class Words(NamedTuple):
    """One entry for each matrix word. Segment `s` has words `starts[s]:starts[s + 1]`."""

    starts: NDArray[np.int64]
    counts: NDArray[np.uint8]
    gap_bits: NDArray[np.uint8]


@jit()
def _signed_bits(number: np.int64) -> int:
    return 65 - leading_zeros(number ^ (number >> 63))  # type: ignore[call-arg]


@jit()
def _gap(column: int, previous: int, column_bits: int) -> np.int64:
    """The shorter way round the tile from one column to the next."""
    spare = 64 - column_bits
    return (np.int64(column) - np.int64(previous)) << spare >> spare


@jit()
def fit_words(
    coding: Coding, slots: Slots, indexes: NDArray, cuts: NDArray, tabled: NDArray
) -> Words:
    """Segment `s` holds slots `cuts[s]:cuts[s + 1]`. Filling each word in turn takes the fewest."""
    rows, columns, values, _ = slots
    room = coding.slot_bits - coding.mark_bits
    starts = np.zeros(len(cuts), np.int64)
    counts = np.empty(len(values), np.uint8)
    gap_widths = np.empty(len(values), np.uint8)
    word = 0
    for segment, by_index in enumerate(tabled):
        first, stop = cuts[segment], cuts[segment + 1]
        previous = columns[first]
        while first < stop:
            count = gap_bits = value_bits = 0
            for slot in range(first, min(first + len(room), stop)):
                wider_gap = gap_bits
                if coding.has_gaps:
                    gap = _gap(columns[slot], previous, coding.column_bits)
                    wider_gap = max(gap_bits, _signed_bits(gap))
                if by_index:
                    value_bits = max(value_bits, _signed_bits(np.int64(indexes[slot])) - 1)
                else:
                    value_bits = max(value_bits, _signed_bits(np.int64(values[slot])))
                if wider_gap + value_bits > room[count]:
                    break
                if coding.mark_bits == COO_ROW_BITS and count:
                    # Two rows with the same low bits would pass for one.
                    skipped = rows[slot] - rows[slot - 1]
                    if skipped and skipped % (1 << COO_ROW_BITS) == 0:
                        break
                count, gap_bits, previous = count + 1, wider_gap, columns[slot]
            counts[word], gap_widths[word] = count, gap_bits
            word += 1
            first += count
        starts[segment + 1] = word
    return Words(starts, counts[:word].copy(), gap_widths[:word].copy())


@jit()
def write_words(
    coding: Coding,
    slots: Slots,
    indexes: NDArray,
    words: Words,
    tabled: NDArray,
    places: NDArray,
    body: NDArray[np.uint64],
) -> None:
    """Write matrix word `w` to row `places[w]` of `body`, which starts as zeros."""
    rows, columns, values, ends = slots
    slot = 0
    for segment, by_index in enumerate(tabled):
        previous = columns[slot]
        for word in range(words.starts[segment], words.starts[segment + 1]):
            count, gap_bits = np.int64(words.counts[word]), np.int64(words.gap_bits[word])
            width = coding.slot_bits[count - 1]
            place = places[word]
            pending = (count - 1) | gap_bits << coding.lane_bits
            limb, used = 0, coding.lane_bits + GAP_WIDTH_BITS
            for _ in range(count):
                bits = np.int64(indexes[slot]) if by_index else np.int64(values[slot])
                gap = _gap(columns[slot], previous, coding.column_bits)
                mark = np.int64(ends[slot]) if coding.mark_bits == 1 else np.int64(rows[slot])
                bits = bits << gap_bits | gap & ((1 << gap_bits) - 1)
                bits = bits << coding.mark_bits | mark & ((1 << coding.mark_bits) - 1)
                bits &= (1 << width) - 1
                pending |= bits << used
                used += width
                if used >= 64:
                    body[place, limb] = pending
                    limb, used = limb + 1, used - 64
                    pending = bits >> (width - used)
                previous = columns[slot]
                slot += 1
            if used:
                body[place, limb] = pending
