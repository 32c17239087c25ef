"""Golden model of the reconstruction kernel."""

import numpy as np
from numpy.typing import NDArray

from quadir_hw.reconstruct.job import ReconstructJob
from quadir_sim.golden.windows import sum_entries

_BLOCK_VALUES = 1 << 20


def reconstruct(job: ReconstructJob) -> NDArray[np.int32]:
    """`floor((latent @ basis) / 2**shift)`, where `latent` sums each row's table entries."""
    entries = np.ascontiguousarray(job.tables.transpose(1, 2, 0), dtype=np.int64)
    rows = np.empty((job.rows, job.columns), np.int32)
    block_rows = max(1, _BLOCK_VALUES // max(job.rank, job.columns))
    for start in range(0, job.rows, block_rows):
        latent = sum_entries(entries, job.codes[start : start + block_rows])
        rows[start : start + block_rows] = _exact_product(latent, job.basis) >> job.shift
    return rows


def _exact_product(latent: NDArray[np.int64], basis: NDArray[np.int32]) -> NDArray[np.int64]:
    factors = basis.astype(np.float64)
    if (np.abs(latent).max(axis=0) @ np.abs(factors)).max() < 2**52:
        # Doubles hold every partial sum exactly, and BLAS is far faster than integer matmul.
        return (latent @ factors).astype(np.int64)
    return latent @ basis.astype(np.int64, order="F")
