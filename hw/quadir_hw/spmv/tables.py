"""Value tables: the slots are cut into blocks, each with as many distinct values as fit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir_hw.jit import jit

_FIBONACCI_HASH = np.uint64(0x9E3779B97F4A7C15)
_BUCKETS_PER_ENTRY = 8


class Tables(NamedTuple):
    """Block `b` is slots `starts[b]:starts[b + 1]`. Its table starts at `entries[b * capacity]`."""

    starts: NDArray[np.int64]
    entries: NDArray[np.int32]
    indexes: NDArray[np.uint16]


def tabulate(values: NDArray[np.int32], capacity: int) -> Tables:
    """Entries are in order of first use, so early and common values get the narrow indexes."""
    starts = np.zeros(len(values) // capacity + 2, np.int64)
    entries, indexes = np.empty_like(values), np.empty(len(values), np.uint16)
    return _fill(values, capacity, Tables(starts, entries, indexes))


@jit()
def _fill(values: NDArray[np.int32], capacity: int, blank: Tables) -> Tables:
    starts, entries, indexes = blank
    mask = _BUCKETS_PER_ENTRY * capacity - 1
    buckets = np.full(mask + 1, -1, np.int32)
    block = first = size = 0
    for slot, value in enumerate(values):
        home = np.int64(np.uint64(value) * _FIBONACCI_HASH >> np.uint64(40)) & mask
        bucket, index = home, buckets[home]
        while index >= 0 and entries[first + index] != value:
            bucket = (bucket + 1) & mask
            index = buckets[bucket]
        if index < 0:
            if size == capacity:
                block, first, size, bucket = block + 1, first + size, 0, home
                starts[block] = slot
                buckets[:] = -1
            buckets[bucket] = index = size
            entries[first + size] = value
            size += 1
        indexes[slot] = index
    starts[block + 1] = len(values)
    blocks = block + 1 if size else 0
    return Tables(starts[: blocks + 1], entries[: first + size], indexes)
