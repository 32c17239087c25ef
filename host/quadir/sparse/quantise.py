"""Floats to the integer matrix that takes the fewest bits at a given tolerance.

Two roundings compete. A few steps shared by all rows keep few distinct values few, so that a table
holds them. A step for each row makes the values as narrow as the tolerance allows.
"""

import math

import numpy as np
from scipy import sparse

from quadir.sparse import rounding
from quadir.sparse.gathering import Quantised, gather
from quadir.sparse.rounding import Floats, Ints
from quadir_hw.spmv.packets import estimate
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.tables import tabulate

# Of the tolerance, what rounding the matrix may take; the rest is for x.
MATRIX_SHARE = 0.9
# Errors average out over an ordinary x only among many entries, so an entry that holds this share
# of the matrix's magnitude has its row rounded more finely.
_HEAVY_SHARE = 1 / 2000
_MAX_SHARED_STEPS = 16
_MAX_MERGED_VALUES = 1 << 16
_SAMPLE_RUNS, _RUN_ENTRIES = 4, 16_384


def quantise(source: sparse.csr_array, tol: float = 1e-6) -> Quantised:
    """Round one of `product.bands` so that each row's summed error is within `tol` of its 1-norm.

    Below about 2e-8 that takes `refine` too. The default gateware's stream decides between the two
    roundings, whatever device will run the job.
    """
    target = max(MATRIX_SHARE * tol, 2 * rounding.FINEST_TARGET)
    heavy = _HEAVY_SHARE * np.abs(source.data).sum()
    sample = _sample(source)
    shared = _shared_steps(sample, target)
    if shared is None or np.abs(shared.matrix.values).max(initial=0) > 1:
        own = _own_steps(sample, target, heavy)
        if shared is None or _stream_bytes(own) < _stream_bytes(shared):
            return own if sample is source else _own_steps(source, target, heavy)
    if sample is source:
        return shared
    return _shared_steps(source, target) or _own_steps(source, target, heavy)


def refine(source: sparse.csr_array, residual: Floats, tol: float) -> Quantised:
    """Round the residuals that exceed `tol` of their own entry, each a millionfold finer."""
    steps = rounding.entry_steps(source.indptr, residual, source.data, MATRIX_SHARE * tol)
    return gather(source, residual, _rounded(residual, steps), steps)


def _sample(source: sparse.csr_array) -> sparse.csr_array:
    """A few runs of entries, each long enough to show how often values repeat."""
    if source.nnz <= 2 * _SAMPLE_RUNS * _RUN_ENTRIES:
        return source
    starts = (np.arange(_SAMPLE_RUNS) + 0.5) * source.nnz / _SAMPLE_RUNS - _RUN_ENTRIES / 2
    runs = []
    for start in starts.astype(int):
        stop = start + _RUN_ENTRIES
        first, last = np.searchsorted(
            source.indptr, np.array([start, stop], np.int32), side="right"
        )
        ends = np.r_[0, source.indptr[first:last] - start, _RUN_ENTRIES].astype(np.int32)
        arrays = source.data[start:stop], source.indices[start:stop], ends
        runs.append(sparse.csr_array(arrays, shape=(len(ends) - 1, source.shape[1])))
    return sparse.vstack(runs, format="csr")


def _stream_bytes(rounded: Quantised) -> int:
    return estimate(SpmvParams(), rounded.matrix, "csr").stream_bytes


def _shared_steps(source: sparse.csr_array, target: float) -> Quantised | None:
    """Half of the target goes to rounding, and half to merging values that nearly agree."""
    csr, steps = (source.indptr, source.data), np.empty(source.nnz)
    finest = np.empty(source.shape[0])
    rounding.finest_steps(*csr, target / 2, finest)
    rows = np.flatnonzero(finest)
    for _ in range(_MAX_SHARED_STEPS):
        if not len(rows):
            break
        # Powers of two keep whole numbers exact.
        step = 2.0 ** math.frexp(finest[rows].max())[1]
        missed = rows[rounding.share_step(*csr, rows, step, target / 2, steps)]
        stuck = finest[missed] >= step / 2
        rounding.own_steps(*csr, missed[stuck], target / 2, math.inf, steps)
        rows = missed[~stuck]
    if len(rows):
        return None
    integers = _rounded(source.data, steps)
    tables = tabulate(integers, _MAX_MERGED_VALUES)
    if len(tables.entries) <= _MAX_MERGED_VALUES:
        table = _merged(tables.entries, target / 2)
        factor = max(int(np.gcd.reduce(table)), 1)
        integers = (table // factor)[tables.indexes]
    else:
        factor = max(int(np.gcd.reduce(tables.entries)), 1)
        integers //= factor
    steps *= factor
    return gather(source, source.data, integers, steps)


def _own_steps(source: sparse.csr_array, target: float, heavy: float) -> Quantised:
    steps = np.empty(source.nnz)
    rows = np.flatnonzero(np.diff(source.indptr))
    rounding.own_steps(source.indptr, source.data, rows, target, heavy, steps)
    return gather(source, source.data, _rounded(source.data, steps), steps)


def _rounded(values: Floats, steps: Floats) -> Ints:
    integers = np.empty(len(values), np.int32)
    rounding.round_entries(values, steps, integers)
    return integers


def _merged(table: Ints, tolerance: float) -> Ints:
    sizes, places = np.unique(np.abs(table).astype(np.int64), return_inverse=True)
    rounding.merge_sizes(sizes, tolerance)
    return (sizes[places] * np.sign(table)).astype(np.int32)
