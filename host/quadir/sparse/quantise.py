"""Floats to the integer matrix that takes the fewest bits at a given tolerance.

Two roundings compete. A few steps shared by all rows keep few distinct values few, so that a table
holds them. A step for each row makes the values as narrow as the tolerance allows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.sparse import rounding
from quadir.sparse.rounding import Floats, Ints
from quadir_hw.spmv.job import IntegerMatrix

# Of the tolerance, what rounding the matrix may take; the rest is for x.
MATRIX_SHARE = 0.85
# No single rounding aims lower, since values would outgrow 32 bits.
_FINEST_TARGET = 2.0**-26
_TABLE_SIZE = 4096
_VIRTUAL_ROW_BITS = 100
_MAX_SHARED_STEPS = 16
_SAMPLE_ENTRIES = 30_000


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


class _Rounding(NamedTuple):
    integers: Ints
    steps: Floats
    bits: float


def quantise(source: sparse.csr_array, tol: float = 1e-6) -> Quantised:
    """Round a canonical matrix so that each row's summed error is within `tol` of its 1-norm."""
    target = max(MATRIX_SHARE * tol, _FINEST_TARGET)
    rows = np.flatnonzero(np.diff(source.indptr))
    best = _shared_steps(source, rows, target)
    if best is None or best.bits > source.nnz:
        own = _own_steps(source, rows, target)
        best = own if best is None or own.bits < best.bits else best
    return _gathered(source, best.integers, best.steps, source.data)


def refine(source: sparse.csr_array, residual: Floats, tol: float) -> Quantised:
    """Round the residuals that exceed `tol` of their own entry, each a millionfold finer."""
    steps = rounding.entry_steps(source.indptr, residual, source.data, MATRIX_SHARE * tol)
    return _gathered(source, _rounded(residual, steps), steps, residual)


def _shared_steps(
    source: sparse.csr_array, rows: NDArray[np.intp], target: float
) -> _Rounding | None:
    """Half of the target goes to rounding, and half to merging values that nearly agree."""
    csr, steps = (source.indptr, source.data), np.empty(source.nnz)
    finest = rounding.finest_steps(*csr, rows, target / 2)
    virtual = 0
    for _ in range(_MAX_SHARED_STEPS):
        if not len(rows):
            break
        # Powers of two keep whole numbers exact.
        step = 2.0 ** math.frexp(finest.max())[1]
        left = ~rounding.share_step(*csr, rows, step, target / 2, steps)
        stuck = left & (finest >= step / 2)
        virtual += rounding.own_steps(*csr, rows[stuck], float(1 << 26), target / 2, steps)
        rows, finest = rows[left & ~stuck], finest[left & ~stuck]
    if len(rows):
        return None
    integers = _rounded(source.data, steps)
    table, codes = rounding.tabulate(integers, 1 << 16)
    if len(table):
        integers = _merged(table, target / 2)[codes]
    return _priced(integers, steps, virtual)


def _own_steps(source: sparse.csr_array, rows: NDArray[np.intp], target: float) -> _Rounding:
    """One value width for the matrix, chosen on a sample; a row that needs more is split."""
    csr, steps = (source.indptr, source.data), np.empty(source.nnz)
    sample = rows
    if source.nnz > _SAMPLE_ENTRIES:
        count = math.ceil(len(rows) * _SAMPLE_ENTRIES / source.nnz)
        sample = np.random.default_rng(0).choice(rows, count, replace=False)
    entries = np.sum(source.indptr[sample + 1] - source.indptr[sample])
    least = max(4, math.floor(-math.log2(target)))
    best_bits, best_largest = math.inf, 0.0
    for width in range(least, 33):
        if width * entries >= best_bits:
            break
        largest = 2.0 ** (width - 1) - 1
        virtual = rounding.own_steps(*csr, sample, largest, target, steps)
        bits = width * entries + _VIRTUAL_ROW_BITS * virtual
        if bits < best_bits:
            best_bits, best_largest = bits, largest
    virtual = rounding.own_steps(*csr, rows, best_largest, target, steps)
    return _priced(_rounded(source.data, steps), steps, virtual)


def _rounded(values: Floats, steps: Floats) -> Ints:
    ratios = values / steps
    return np.rint(ratios, out=ratios).astype(np.int32)


def _merged(table: Ints, tolerance: float) -> Ints:
    """Move each value by at most `tolerance` of itself, onto as few magnitudes as can be."""
    sizes, places = np.unique(np.abs(table).astype(np.int64), return_inverse=True)
    reach = np.searchsorted(sizes, sizes + 2 * (sizes * tolerance).astype(np.int64), side="right")
    first = 0
    while first < len(sizes):
        last = reach[first]
        sizes[first:last] = (sizes[first] + sizes[last - 1]) // 2
        first = last
    return (sizes[places] * np.sign(table)).astype(np.int32)


def _priced(integers: Ints, steps: Floats, virtual_rows: int) -> _Rounding:
    """Take out the values' common factor, and count their bits, direct or through a table."""
    table, _ = rounding.tabulate(integers, _TABLE_SIZE)
    if len(table):
        factor = int(np.gcd.reduce(table))
    else:
        set_bits = int(np.bitwise_or.reduce(integers))
        factor = set_bits & -set_bits
    if factor > 1:
        integers //= factor
        steps *= factor
    width = max(int(integers.max(initial=0)), -int(integers.min(initial=0))).bit_length() + 1
    sent = np.count_nonzero(integers)
    bits = width * sent
    if distinct := np.count_nonzero(table):
        bits = min(bits, math.ceil(math.log2(distinct)) * sent + 32 * distinct)
    return _Rounding(integers, steps, bits + _VIRTUAL_ROW_BITS * virtual_rows)


def _gathered(source: sparse.csr_array, integers: Ints, steps: Floats, values: Floats) -> Quantised:
    residual = values.copy()
    *arrays, scales, owners = rounding.gather_rows(
        source.indptr, source.indices, integers, steps, residual
    )
    matrix = IntegerMatrix((len(scales), source.shape[1]), *arrays)
    return Quantised(matrix, scales, owners, residual)
