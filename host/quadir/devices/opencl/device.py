"""Integer jobs on an OpenCL device, streamed in chunks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from quadir.devices.base import Device, RunStats
from quadir.devices.loaded import LoadedMatrix
from quadir.devices.opencl.reconstruct import ReconstructKernel
from quadir.devices.opencl.ring import Chunk, InPlaceRing, StagedRing
from quadir.devices.opencl.runtime import describe, find_device, opencl_errors, runtime_for
from quadir.devices.opencl.weighted_sum import WeightedSumKernel
from quadir.reconstruction import RowTables
from quadir.scoring import ScoreTables
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.weighted_sum.job import WeightedSumJob

if TYPE_CHECKING:
    from scipy import sparse

DEFAULT_CHUNK_BYTES = 32 << 20
MAX_CHUNK_BYTES = 1 << 30


class RowKernel(Protocol):
    """Turns each input row into `width` results of `dtype`."""

    @property
    def width(self) -> int: ...

    @property
    def dtype(self) -> DTypeLike: ...

    def launch(
        self, rows: int, queue: cl.CommandQueue, source: cl.Buffer, target: cl.Buffer, /
    ) -> list[cl.Event]: ...


class OpenCLDevice(Device):
    """`chunk_bytes` bounds a chunk's codes, and its results.

    `staged` sends chunks through page-locked buffers; by default every device but a CPU does.
    """

    def __init__(
        self,
        name: str = "opencl",
        *,
        chunk_bytes: int = DEFAULT_CHUNK_BYTES,
        staged: bool | None = None,
    ) -> None:
        if not 1 <= chunk_bytes <= MAX_CHUNK_BYTES:
            raise ValueError(f"chunk_bytes must be from 1 to {MAX_CHUNK_BYTES}, got {chunk_bytes}")
        super().__init__(name)
        self.chunk_bytes = int(chunk_bytes)
        with opencl_errors():
            self.runtime = runtime_for(find_device(name))
            self.staged = not self.runtime.is_cpu if staged is None else staged
            self.ring = (StagedRing if self.staged else InPlaceRing)(self.runtime)
        self._loaded: tuple[object, RowKernel] | None = None

    @property
    def description(self) -> str:
        """The hardware and its runtime. Unlike `name`, it outlasts the installing of another."""
        return describe(self.runtime.device)

    def page_locked(self, array: NDArray) -> NDArray:
        """A copy that later calls stream from, as codes, or into, as `out`, with no staging."""
        with opencl_errors():
            copy = self.ring.empty(array.shape, array.dtype)
        copy[...] = array
        return copy

    def stream(self, kernel: RowKernel, rows: NDArray, out: NDArray | None = None) -> NDArray:
        """Run a kernel over rows, a chunk at a time."""
        results = np.empty((len(rows), kernel.width), kernel.dtype) if out is None else out
        step = max(1, self.chunk_bytes // max(rows[:1].nbytes, results[:1].nbytes, 1))
        spans = (slice(start, start + step) for start in range(0, len(rows), step))
        chunks = (Chunk(rows[s], results[s], partial(kernel.launch, len(rows[s]))) for s in spans)
        with self.recording() as run:
            for chunk in self.ring.stream(chunks, run.stages):
                run.bytes_in += chunk.source.nbytes
                run.bytes_out += chunk.target.nbytes
            run.passes += 1
        return results

    @contextmanager
    def recording(self, rows: int = 0, resume: RunStats | None = None) -> Iterator[RunStats]:
        with opencl_errors(), super().recording(rows, resume) as run:
            yield run

    def close(self) -> None:
        with self._turn:
            super().close()
            self._loaded = None
            vars(self).pop("ring", None)

    def suggested_format(self, matrix: sparse.csr_array) -> str:
        from quadir.selection import choose

        return choose(matrix, self).format

    def load_matrix(self, matrix: IntegerMatrix, format: str = "auto") -> LoadedMatrix:
        from quadir.devices.opencl.spmv import OpenCLMatrix

        return OpenCLMatrix(self, matrix, format)

    def _weighted_sum(self, job: WeightedSumJob) -> NDArray[np.int64]:
        return self.stream(WeightedSumKernel(self.runtime, job.tables), job.codes)

    def _score(self, tables: ScoreTables, codes: NDArray[np.uint8], out: NDArray) -> None:
        if not self.runtime.has_float64:
            return super()._score(tables, codes, out)
        load = partial(WeightedSumKernel, self.runtime, tables.tables)
        self.stream(self._scaling_kernel(tables, load), codes, out)

    def _reconstruct(self, job: ReconstructJob) -> NDArray[np.int32]:
        return self.stream(ReconstructKernel(self.runtime, job), job.codes)

    def _decode(self, tables: RowTables, codes: NDArray[np.uint8], out: NDArray) -> None:
        if not self.runtime.has_float64:
            return super()._decode(tables, codes, out)
        kernel = self._scaling_kernel(
            tables, lambda scaling: ReconstructKernel(self.runtime, tables.job(codes), scaling)
        )
        self.stream(kernel, codes, out)

    def _scaling_kernel(
        self, tables: ScoreTables | RowTables, load: Callable[[tuple[NDArray, ...]], RowKernel]
    ) -> RowKernel:
        """A kernel that writes floats. The latest tables stay loaded, for the next block."""
        if self._loaded is None or self._loaded[0] is not tables:
            self._loaded = tables, load((tables.scale, tables.offset))
        return self._loaded[1]
