"""Compiled loops that choose each entry's rounding step, and gather the entries into rows.

An entry `a` is sent as `rint(a / step)`. The entries of a row that share a step make one row of the
integer matrix. A row's `target` bounds its summed rounding error over its summed magnitude.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

# Against any int32 vector, a row of this much magnitude stays within int64.
MAX_ROW_SUM = 1 << 32
MAX_VALUE = (1 << 31) - 1

# No rounding aims lower, since entries within a factor of 16 must fit 32 bits on one step.
FINEST_TARGET = 2.0**-27
_BAND_RATIO = 16
_STEP_TRIES = 4
_REFINED_VALUE = 1 << 27
_REFINED_PRECISION = 2.0**-21

compiled = njit(cache=True, nogil=True, error_model="numpy")
# Free to reorder sums, and so to vectorise them; NaN and infinity keep their meaning.
vectorised = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})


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
def finest_steps(indptr: Ints, values: Floats, rows: NDArray[np.intp], target: float) -> Floats:
    """For each of `rows`, the least step that fits, and cuts the row only if it is long."""
    finest = np.empty(len(rows))
    for n, row in enumerate(rows):
        _, peak, total, count = _band(values[indptr[row] : indptr[row + 1]], 0.0, math.inf)
        uncut = total / (MAX_ROW_SUM - min(count, MAX_VALUE))
        finest[n] = max(peak / MAX_VALUE, min(uncut, target * total / count))
    return finest


@compiled
def share_step(
    indptr: Ints, values: Floats, rows: NDArray[np.intp], step: float, target: float, out: Floats
) -> NDArray[np.bool_]:
    """Give `step` to those of `rows` that meet the target with it, and say which they are."""
    joined = np.zeros(len(rows), np.bool_)
    for n, row in enumerate(rows):
        start, stop = indptr[row], indptr[row + 1]
        entries = values[start:stop]
        if _error(entries, 0.0, math.inf, step) <= target * _band(entries, 0.0, math.inf)[2]:
            joined[n] = True
            for k in range(start, stop):
                out[k] = step
    return joined


@compiled
def entry_steps(indptr: Ints, residual: Floats, values: Floats, target: float) -> Floats:
    """Steps that leave each residual within `target` of its own entry, or a millionfold smaller.

    A residual that is small enough already gets an infinite step, and so rounds to zero.
    """
    steps = np.full(len(values), math.inf)
    for row in range(len(indptr) - 1):
        entries = range(indptr[row], indptr[row + 1])
        while True:
            peak = 0.0
            for k in entries:
                if steps[k] == math.inf and abs(residual[k]) > target * abs(values[k]):
                    peak = max(peak, abs(residual[k]))
            if peak == 0:
                break
            step = peak / _REFINED_VALUE
            for k in entries:
                size, allowed = abs(residual[k]), target * abs(values[k])
                fits = step <= max(2 * allowed, size * _REFINED_PRECISION)
                if steps[k] == math.inf and size > allowed and fits:
                    steps[k] = step
    return steps


@compiled
def gather_rows(
    indptr: Ints, indices: Ints, integers: Ints, steps: Floats, residual: Floats
) -> tuple[Ints, Ints, Ints, Floats, Ints]:
    """The CSR arrays, each row's step, and the real row that each virtual row belongs to.

    A real row keeps its finest entries; the rest follow all real rows. What is gathered is zeroed
    in `integers` and taken off `residual`.
    """
    rows, size = len(indptr) - 1, len(indices)
    ends, scales = np.empty(rows + size + 1, np.int32), np.empty(rows + size)
    owners = np.empty(rows + size, np.int32)
    columns, values = np.empty(size, np.int32), np.empty(size, np.int32)
    unfinished = np.zeros(rows, np.bool_)
    ends[0] = made = filled = 0
    for turn in range(2 * rows):
        virtual = turn >= rows
        row = turn - rows if virtual else turn
        entries = range(indptr[row], indptr[row + 1])
        while not virtual or unfinished[row]:
            step, total = math.inf, 0
            for k in entries:
                if integers[k] != 0:
                    step = min(step, steps[k])
            unfinished[row] = False
            for k in entries:
                value = np.int64(integers[k])
                if value == 0:
                    continue
                full = total + abs(value) > MAX_ROW_SUM
                if steps[k] != step or (full and not virtual):
                    unfinished[row] = True
                    continue
                if full:
                    ends[made + 1], scales[made], owners[made] = filled, step, row
                    made, total = made + 1, 0
                columns[filled], values[filled], integers[k] = indices[k], value, 0
                residual[k] -= value * step
                filled, total = filled + 1, total + abs(value)
            ends[made + 1], scales[made], owners[made] = filled, step if total else 0.0, row
            made += 1
            if not virtual:
                break
    return (
        ends[: made + 1].copy(),
        columns[:filled],
        values[:filled],
        scales[:made].copy(),
        owners[rows:made].copy(),
    )


@compiled
def magnitude_sums(
    indptr: Ints, indices: Ints, values: Floats, columns: int
) -> tuple[Floats, Floats]:
    """The sums of `|values|` by row and by column."""
    by_row, by_column = np.empty(len(indptr) - 1), np.zeros(columns)
    for row in range(len(by_row)):
        total = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total += abs(values[k])
            by_column[np.uint32(indices[k])] += abs(values[k])
        by_row[row] = total
    return by_row, by_column
