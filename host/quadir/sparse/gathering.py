"""Gathers rounded entries into the rows of an integer matrix, one step to a row."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from quadir.sparse.rounding import MAX_ROW_SUM, Floats, Ints, compiled, span
from quadir_hw.spmv.job import IntegerMatrix


@dataclass(frozen=True, eq=False)
class Quantised:
    """An integer matrix whose row `i`, times `scales[i]`, stands for a real row or a part of one.

    The real rows come first. Each virtual row after them adds to the real row that `owners` names.
    `residual` is what the rounding left of each of the source's entries.
    """

    matrix: IntegerMatrix
    scales: Floats
    owners: Ints
    residual: Floats


def gather(source: sparse.csr_array, values: Floats, integers: Ints, steps: Floats) -> Quantised:
    """`integers * steps` rounds `values`, which lie where the source's entries do.

    A real row keeps its finest entries, as many as `MAX_ROW_SUM` allows. Zeros are left out.
    The memory of `steps` is reused.
    """
    rows, most = source.shape[0], source.shape[0] + source.nnz
    # Only the pages that are written take memory.
    ends, scales, owners = np.zeros(most + 1, np.int32), np.empty(most), np.empty(most, np.int32)
    columns, kept = np.empty_like(integers), np.empty_like(integers)
    entries, out = (source.indptr, source.indices, integers, steps), (ends, columns, kept, scales)
    made = _add_virtual_rows(entries, _add_real_rows(entries, out), out, owners)
    size = ends[made]
    shape = made, source.shape[1]
    matrix = IntegerMatrix(shape, ends[: made + 1].copy(), columns[:size], kept[:size])
    steps *= integers
    residual = np.subtract(values, steps, out=steps)
    return Quantised(matrix, scales[:made].copy(), owners[: made - rows].copy(), residual)


@compiled
def _size(value: int) -> int:
    return abs(int(np.int64(value)))


@compiled
def _add_real_rows(entries: tuple, out: tuple) -> Ints:
    """Returns how many of each row's nonzeros are left over."""
    indptr, indices, integers, steps = entries
    ends, columns, kept, scales = out
    left = np.empty(len(indptr) - 1, np.int32)
    filled = np.uint64(0)
    for row in range(len(left)):
        step, total, count, mixed = 0.0, 0, 0, False
        if indptr[row] < indptr[row + 1]:
            step = steps[indptr[row]]
        for k in span(indptr, row):
            total, count = total + _size(integers[k]), count + (integers[k] != 0)
            mixed |= steps[k] != step
        whole = not mixed and total <= MAX_ROW_SUM
        if mixed:
            step = math.inf
            for k in span(indptr, row):
                step = min(step, steps[k]) if integers[k] else step
        total, first = 0, filled
        for k in span(indptr, row):
            if not whole:
                total += _size(integers[k]) if steps[k] == step else 0
                if steps[k] != step or total > MAX_ROW_SUM:
                    continue
            if integers[k]:
                columns[filled], kept[filled] = indices[k], integers[k]
                filled += np.uint64(1)
        ends[row + 1], scales[row] = filled, step if count else 0.0
        left[row] = count - np.int64(filled - first)
    return left


@compiled
def _add_virtual_rows(entries: tuple, left: Ints, out: tuple, owners: Ints) -> int:
    """Step by step, cut what is left into rows. Returns the number of all rows."""
    indptr, indices, integers, steps = entries
    ends, columns, kept, scales = out
    made = len(left)
    filled = ends[made]
    for row in range(len(left)):
        step, gathered = scales[row], ends[row + 1] - ends[row]
        while left[row]:
            total, following = MAX_ROW_SUM, math.inf
            for k in span(indptr, row):
                size = _size(integers[k])
                if size and steps[k] > step:
                    following = min(following, steps[k])
                elif size and steps[k] == step and gathered:
                    gathered -= 1
                elif size and steps[k] == step:
                    if total + size > MAX_ROW_SUM:
                        scales[made], owners[made - len(left)] = step, row
                        made, total = made + 1, 0
                    columns[filled], kept[filled] = indices[k], integers[k]
                    filled, total = filled + 1, total + size
                    ends[made] = filled
                    left[row] -= 1
            step = following
    return made
