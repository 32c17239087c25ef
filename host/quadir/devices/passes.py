"""Fitting a weighted-sum job to a bitstream that has fewer vectors or narrower tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir.scoring import MIN_TABLE_BITS
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.params import WeightedSumParams

# A simulated kernel gets at most this many vectors, since its build time grows with them.
MAX_SIMULATED_VECTORS = 8


class Pass(NamedTuple):
    """One trip of the codes through the kernel.

    Lane `i` of its sums, shifted left by `shifts[i]`, adds to the sum of vector `vectors[i]`.
    The job's lanes past `len(vectors)` hold zeros.
    """

    job: WeightedSumJob
    vectors: list[int]
    shifts: list[int]

    def add(self, sums: NDArray[np.int64], total: NDArray[np.int64]) -> None:
        for lane, (vector, shift) in enumerate(zip(self.vectors, self.shifts, strict=True)):
            total[:, vector] += sums[:, lane] << shift


def suited_params(job: WeightedSumJob, port_bits: int = 512) -> WeightedSumParams:
    """The kernel that runs this job with whole entries and as few idle lanes as possible."""
    passes = -(-len(job.tables) // MAX_SIMULATED_VECTORS)
    return WeightedSumParams(
        row_bytes=job.codes.shape[1],
        window_bits=_window_bits(job),
        vectors=-(-len(job.tables) // passes),
        table_bits=max(MIN_TABLE_BITS, _signed_bits(job.tables)),
        port_bits=port_bits,
    )


def plan_passes(params: WeightedSumParams, job: WeightedSumJob) -> Iterator[Pass]:
    """Jobs that fit the kernel and together give this job's sums exactly."""
    rows = (job.codes.shape[1], _window_bits(job))
    if rows != (params.row_bytes, params.window_bits):
        raise ValueError(
            f"the kernel takes rows of {8 * params.row_bytes} bits in {params.window_bits}-bit "
            f"windows, but these codes have {8 * rows[0]} bits in {rows[1]}-bit windows"
        )
    return _passes(params, job)


def _passes(params: WeightedSumParams, job: WeightedSumJob) -> Iterator[Pass]:
    lanes = [
        (vector, shift, digit)
        for vector, table in enumerate(job.tables)
        for shift, digit in _digits(table, params.table_bits)
    ]
    for start in range(0, len(lanes), params.vectors):
        vectors, shifts, digits = zip(*lanes[start : start + params.vectors], strict=True)
        tables = np.zeros((params.vectors, *job.tables.shape[1:]), np.int32)
        tables[: len(digits)] = digits
        yield Pass(WeightedSumJob(tables, job.codes), list(vectors), list(shifts))


def _digits(table: NDArray[np.integer], bits: int) -> Iterator[tuple[int, NDArray[np.integer]]]:
    """Signed words of `bits` bits, low first, whose shifted sum is the table."""
    half, shift = 1 << (bits - 1), 0
    while _signed_bits(table) > bits:
        high, low = np.divmod(table.astype(np.int64) + half, 2 * half)
        yield shift, low - half
        table, shift = high, shift + bits
    yield shift, table


def _signed_bits(values: NDArray[np.integer]) -> int:
    return max(int(values.max()), ~int(values.min())).bit_length() + 1


def _window_bits(job: WeightedSumJob) -> int:
    return job.tables.shape[2].bit_length() - 1
