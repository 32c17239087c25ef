"""The reconstruction kernel: weighted sums give the latent coordinates, then a matrix product."""

from __future__ import annotations

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from quadir.devices.opencl.runtime import Runtime
from quadir.devices.opencl.weighted_sum import WeightedSumKernel
from quadir_hw.reconstruct.job import OUTPUT_BITS, ReconstructJob

_PANEL = 8
# Six rows of a panel fill twelve of AVX2's sixteen registers.
_ROWS = 6
_CPU_RUN = 64
_DOUBLE_BITS = 53


class ReconstructKernel:
    """Writes a job's int32 rows or, given `scaling = (scale, offset)`, float64 rows."""

    def __init__(
        self, runtime: Runtime, job: ReconstructJob, scaling: tuple[NDArray, ...] = ()
    ) -> None:
        self.width = job.columns
        self.dtype = np.float64 if scaling else np.int32
        doubles = runtime.has_float64 and OUTPUT_BITS + job.shift <= _DOUBLE_BITS
        unscaled = (np.ones(job.rank), np.zeros(job.rank))
        self._lookup = WeightedSumKernel(runtime, job.tables, unscaled if doubles else ())
        self._runtime = runtime
        self._sizes = np.uint32(job.rank), np.uint32(job.columns), np.uint32(job.shift)
        run = _CPU_RUN if runtime.is_cpu else 1
        panels = -(-job.columns // _PANEL)
        self._groups = -(-panels // run)
        self._kernel = runtime.kernel(
            __package__,
            "reconstruct.cl",
            "apply_basis",
            ROWS=_ROWS,
            RUN=run,
            DOUBLES=int(doubles),
            SCALED=int(bool(scaling)),
        )
        basis = np.zeros((job.rank, panels * _PANEL), np.float64 if doubles else np.int32)
        basis[:, : job.columns] = job.basis
        constants = [
            basis.reshape(job.rank, panels, _PANEL).transpose(1, 0, 2),
            *(np.resize(part, panels * _PANEL) for part in scaling),
        ]
        self._constants = [runtime.constant(array) for array in constants]
        self._latent: dict[cl.CommandQueue, cl.Buffer] = {}

    def launch(
        self, rows: int, queue: cl.CommandQueue, codes: cl.Buffer, results: cl.Buffer
    ) -> list[cl.Event]:
        size = rows * self._lookup.width * 8
        if queue not in self._latent or self._latent[queue].size < size:
            self._latent[queue] = cl.Buffer(self._runtime.context, cl.mem_flags.READ_WRITE, size)
        latent = self._latent[queue]
        looked_up = self._lookup.launch(rows, queue, codes, latent)
        grid = self._runtime.grid(-(-rows // _ROWS), self._groups)
        sizes = np.uint32(rows), *self._sizes
        return [*looked_up, self._kernel(queue, *grid, latent, results, *sizes, *self._constants)]
