"""Fitting a weighted-sum job to a bitstream that has fewer vectors or narrower tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir.scoring import MIN_TABLE_BITS
from quadir_hw.lookup.job import signed_bits
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.params import WeightedSumParams

# A simulated kernel gets at most this many vectors, since its build time grows with them.
MAX_SIMULATED_VECTORS = 8


class Pass(NamedTuple):
    """One trip of the codes through the kernel.

    Lane `i` of its sums, shifted left by `shifts[i]`, adds to the sum of vector `vectors[i]`.
    """

    job: WeightedSumJob
    vectors: list[int]
    shifts: list[int]

    def add(self, sums: NDArray[np.int64], total: NDArray[np.int64]) -> None:
        for lane, (vector, shift) in enumerate(zip(self.vectors, self.shifts, strict=True)):
            total[:, vector] += sums[:, lane] << shift


def suited_params(job: WeightedSumJob, port_bits: int = 512) -> WeightedSumParams:
    """The kernel that runs this job with whole entries and as few idle lanes as possible."""
    passes = -(-job.vectors // MAX_SIMULATED_VECTORS)
    return WeightedSumParams(
        row_bytes=job.row_bytes,
        window_bits=job.window_bits,
        vectors=-(-job.vectors // passes),
        table_bits=max(MIN_TABLE_BITS, job.table_bits),
        port_bits=port_bits,
    )


def plan_passes(params: WeightedSumParams, job: WeightedSumJob) -> Iterator[Pass]:
    """Jobs that fit the kernel and together give this job's sums exactly."""
    lanes = [
        (vector, shift, digit)
        for vector, table in enumerate(job.tables)
        for shift, digit in _digits(table, params.table_bits)
    ]
    for start in range(0, len(lanes), params.vectors):
        vectors, shifts, digits = zip(*lanes[start : start + params.vectors], strict=True)
        part = WeightedSumJob(np.array(digits, np.int32), job.codes)
        params.require_fit(part)
        yield Pass(part, list(vectors), list(shifts))


def _digits(
    table: NDArray[np.signedinteger], bits: int
) -> Iterator[tuple[int, NDArray[np.signedinteger]]]:
    """Signed words of `bits` bits, low first, whose shifted sum is the table."""
    half, shift = 1 << (bits - 1), 0
    while signed_bits(table) > bits:
        high, low = np.divmod(table.astype(np.int64) + half, 2 * half)
        yield shift, low - half
        table, shift = high, shift + bits
    yield shift, table
