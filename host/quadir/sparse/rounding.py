"""Compiled loops that choose each entry's rounding step.

An entry `a` is sent as `rint(a / step)`. The entries of a row that share a step make one row of the
integer matrix. A row's `target` bounds its summed rounding error over its summed magnitude.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quadir_hw.jit import jit

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

# Against any int32 vector, a row of this much magnitude stays within int64.
MAX_ROW_SUM = 1 << 32
MAX_VALUE = (1 << 31) - 1

# No rounding aims lower, since entries within a factor of 16 must fit 32 bits on one step.
FINEST_TARGET = 2.0**-27
_BAND_RATIO = 16
_STEP_TRIES = 4
_VAST = 2.0**1000
_REFINED_VALUE = 1 << 27
_REFINED_PRECISION = 2.0**-21

compiled = jit(nogil=True, error_model="numpy")
# Free to reorder sums, and so to vectorise them; NaN and infinity keep their meaning.
vectorised = jit(nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})


@jit(inline="always")
def span(indptr: Ints, row: int) -> range:
    """A row's entries, unsigned so that indexing by them checks for no negative index."""
    return range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))


@compiled
def _band(row: Floats, low: float, high: float) -> tuple[float, float, float, int]:
    """The least, the largest, the sum and the count of the magnitudes in (low, high]."""
    least, peak, total, count = math.inf, 0.0, 0.0, 0
    for value in row:
        size = abs(value)
        if low < size <= high:
            least, peak, total, count = min(least, size), max(peak, size), total + size, count + 1
    return least, peak, total, count


@vectorised
def _error(row: Floats, low: float, high: float, step: float) -> float:
    """The summed rounding error of the magnitudes in (low, high]."""
    error, factor = 0.0, 1 / step
    for k in range(len(row)):
        size = abs(row[k])
        scaled = size * factor if (low < size) & (size <= high) else 0.0
        error += abs(scaled - np.rint(scaled))
    return error * step


@compiled
def _coarsest_step(row: Floats, low: float, high: float, target: float, heavy: float) -> float:
    """A step for the magnitudes in (low, high], or 0 if 32 bits cannot meet the target."""
    least, peak, total, count = _band(row, low, high)
    budget = total * max(target * min(max(heavy / peak, 0.125), 1), FINEST_TARGET)
    is_coarse = least * MAX_VALUE >= peak and least * count > 4 * budget
    if is_coarse and _error(row, low, high, least) <= budget:
        return least
    # An entry errs by a quarter of a step on average, and by half at most.
    best, aim, safe = 0.0, 4 * budget / count, 2 * budget / count
    for attempt in range(_STEP_TRIES + 2):
        if attempt >= _STEP_TRIES:
            if best:
                break
            aim = safe * (1.4 if attempt == _STEP_TRIES else 0.999)
        step = peak / min(np.ceil(peak / aim), MAX_VALUE)
        error = _error(row, low, high, step)
        if error <= budget:
            best = max(best, step)
            if error > 0.85 * budget:
                break
        aim = 0.98 * step * min(budget / error, 16)
    return best


@compiled
def own_steps(
    indptr: Ints, values: Floats, rows: NDArray[np.intp], target: float, heavy: float, out: Floats
) -> None:
    """Give each of `rows` the coarsest step found, peeling off entries too large to share it.

    A row whose peak is past `heavy` aims up to eight times lower.
    """
    for row in rows:
        start, high = indptr[row], math.inf
        entries = values[start : indptr[row + 1]]
        while high:
            low, step = 0.0, _coarsest_step(entries, 0.0, high, target, heavy)
            if not step:
                low = _band(entries, 0.0, high)[1] / _BAND_RATIO
                step = _coarsest_step(entries, low, high, target, heavy)
            high, was_high = 0.0, high
            for k in range(len(entries)):
                size = abs(entries[k])
                if size <= low:
                    high = low
                elif size <= was_high:
                    out[start + k] = step


@compiled
def finest_steps(indptr: Ints, values: Floats, target: float, out: Floats) -> None:
    """For each row, the least step that fits, and cuts the row only if it is long; 0 if empty."""
    for row in range(len(out)):
        peak, total, count = 0.0, 0.0, indptr[row + 1] - indptr[row]
        for k in span(indptr, row):
            peak, total = max(peak, abs(values[k])), total + abs(values[k])
        uncut = total / (MAX_ROW_SUM - count)
        out[row] = max(peak / MAX_VALUE, min(uncut, target * total / max(count, 1)))


@compiled
def share_step(
    indptr: Ints, values: Floats, rows: NDArray[np.intp], step: float, target: float, out: Floats
) -> NDArray[np.bool_]:
    """Give `step` to `rows`, and say which of them miss the target with it."""
    missed, factor = np.empty(len(rows), np.bool_), 1 / step
    for n, row in enumerate(rows):
        error = total = 0.0
        for k in span(indptr, row):
            scaled, out[k] = values[k] * factor, step
            error, total = error + abs(scaled - np.rint(scaled)), total + abs(scaled)
        missed[n] = error > target * total
    return missed


@compiled
def round_entries(values: Floats, steps: Floats, out: Ints) -> None:
    for k in range(len(values)):
        out[k] = np.int32(np.rint(values[k] / steps[k]))


@compiled
def merge_sizes(sizes: NDArray[np.int64], tolerance: float) -> None:
    """Move sorted sizes, each by at most `tolerance` of itself, onto as few values as can be."""
    first = 0
    while first < len(sizes):
        reach, last = sizes[first] + 2 * int(sizes[first] * tolerance), first
        while last + 1 < len(sizes) and sizes[last + 1] <= reach:
            last += 1
        middle = (sizes[first] + sizes[last]) // 2
        for k in range(first, last + 1):
            sizes[k] = middle
        first = last + 1


@compiled
def entry_steps(indptr: Ints, residual: Floats, values: Floats, target: float) -> Floats:
    """Steps that leave each residual within `target` of its own entry, or a millionfold smaller.

    A residual that is small enough already gets a vast step, and so rounds to zero.
    """
    steps = np.full(len(values), _VAST)
    for row in range(len(indptr) - 1):
        while True:
            peak = 0.0
            for k in span(indptr, row):
                if steps[k] == _VAST and abs(residual[k]) > target * abs(values[k]):
                    peak = max(peak, abs(residual[k]))
            if peak == 0:
                break
            step = peak / _REFINED_VALUE
            for k in span(indptr, row):
                size, allowed = abs(residual[k]), target * abs(values[k])
                fits = step <= max(2 * allowed, size * _REFINED_PRECISION)
                if steps[k] == _VAST and size > allowed and fits:
                    steps[k] = step
    return steps


@compiled
def add_magnitudes(
    indptr: Ints, indices: Ints, values: Floats, by_row: Floats, by_column: Floats
) -> None:
    for row in range(len(by_row)):
        total = 0.0
        for k in span(indptr, row):
            total += abs(values[k])
            by_column[np.uint32(indices[k])] += abs(values[k])
        by_row[row] += total
