"""Cutting one feature into levels, and sharing a budget of cells among features."""

import heapq
from collections.abc import Callable, Sequence

import numpy as np

LLOYD_ITERATIONS = 8


def entropy(counts: np.ndarray) -> float:
    """In bits, of values that occur this many times each."""
    shares = counts / counts.sum()
    return float(shares @ np.log2(1 / shares))


def levels_by_entropy(entropies: Sequence[float], most: Sequence[int], cells: int) -> np.ndarray:
    """Feature i gets its share w_i of the entropy in bits, so about `cells ** w_i` levels."""
    return apportion(lambda i, levels: np.log(levels + 0.5) / entropies[i], most, cells)


def apportion(price: Callable[[int, int], float], most: Sequence[int], cells: int) -> np.ndarray:
    """Levels for each feature, at most `most[i]`, whose product is within `cells`.

    The next level goes to the feature with the lowest `price(feature, its levels so far)`, until
    no feature can have another.
    """
    levels, product = [1] * len(most), 1
    queue = [(price(feature, 1), feature) for feature, limit in enumerate(most) if limit > 1]
    heapq.heapify(queue)
    while queue:
        _, feature = heapq.heappop(queue)
        grown = product + product // levels[feature]
        if grown <= cells:
            product = grown
            levels[feature] += 1
            if levels[feature] < most[feature]:
                heapq.heappush(queue, (price(feature, levels[feature]), feature))
    return np.array(levels, np.int64)


def equal_frequency(column: np.ndarray, levels: int, shift: float = 0.0) -> np.ndarray:
    """Rising thresholds that cut a sample into `levels` slices, as equal as its ties allow.

    A value too common for one slice gets a level to itself, so no level is empty unless the
    sample has fewer distinct values than levels. `shift` moves the cuts by a part of a slice.
    """
    values, counts = np.unique(column, return_counts=True)
    levels = min(levels, len(values))
    largest = np.sort(counts)[::-1][:levels]
    # With the j most common values set apart, `rows[j]` rows remain for `slices[j]` slices.
    rows, slices = len(column) - np.cumsum(largest) + largest, levels - np.arange(levels)
    apart = np.argmax(largest * slices <= rows)
    widths = np.minimum(counts * slices[apart], rows[apart])
    middles = 2 * np.cumsum(widths) - widths + round(2 * shift * rows[apart])
    level = np.clip(middles // (2 * rows[apart]), 0, levels - 1)
    return _between(values, np.flatnonzero(np.diff(level)))


def least_error(column: np.ndarray, levels: int) -> np.ndarray:
    """Thresholds for at most `levels` levels whose means leave little squared error."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= levels:
        return _between(values, np.arange(len(values) - 1))
    # Levels should be as dense as the cube root of the density, and gaps vary as its inverse.
    reach = np.cumsum(np.cbrt(np.diff(values)) ** 2)
    last = np.unique(np.searchsorted(reach, reach[-1] * np.arange(1, levels) / levels))
    rows, sums = (np.r_[0, np.cumsum(terms)] for terms in (counts, counts * values))
    for _ in range(LLOYD_ITERATIONS):
        edges = np.r_[0, last + 1, len(values)]
        means = np.diff(sums[edges]) / np.diff(rows[edges])
        above = np.searchsorted(values, (means[:-1] + means[1:]) / 2, side="right")
        last = np.unique(np.clip(above - 1, 0, len(values) - 2))
    return _between(values, last)


def level_means(column: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The mean of each level's values, where every level occurs."""
    return np.bincount(level, column) / np.bincount(level)


def _between(values: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Thresholds halfway from `values[last]` to the next value, and always below that one."""
    below, above = values[last].astype(np.float64), values[last + 1].astype(np.float64)
    middle = below + (above - below) / 2
    return np.where(middle < above, middle, below)
