"""A sparse matrix that stays in an OpenCL device's memory, so that a product moves only x and y."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from quadir.devices.loaded import PADDED_FORMATS, LoadedMatrix, Scaled
from quadir.devices.opencl.ring import Chunk
from quadir.devices.opencl.runtime import opencl_errors
from quadir.devices.opencl.spmv_layouts import BLOCK, CPU_SLICES, SLICE, lay_out
from quadir_hw.spmv.job import IntegerMatrix

if TYPE_CHECKING:
    from quadir.devices.opencl.device import OpenCLDevice

_MAX_GROUP = 128


class OpenCLMatrix(LoadedMatrix):
    """A staged device, as a GPU is, runs the work-group form of each kernel.

    The selector has its say before a matrix is rounded, so here `auto` means CSR.
    """

    device: OpenCLDevice

    def __init__(self, device: OpenCLDevice, matrix: IntegerMatrix, format: str) -> None:
        super().__init__(device, matrix, format)
        self._format = "csr" if format == "auto" else format
        self._empty, self._bytes = not matrix.nonzeros, 0
        if self._empty:
            return
        layout = lay_out(matrix, self.format, cpu=not device.staged)
        self._bytes = sum(array.nbytes for array in layout.arrays)
        with opencl_errors():
            # A buffer cannot be empty.
            self._arguments: list[Any] = [
                device.runtime.constant(array) if array.size else None for array in layout.arrays
            ]
        largest = min(_MAX_GROUP, device.runtime.device.max_work_group_size)
        group = 1 << (largest.bit_length() - 1) if device.staged else 1
        self._macros = layout.macros | {"GROUP": group, "BLOCK": BLOCK, "RUN": CPU_SLICES}
        groups = layout.parts
        if format in PADDED_FORMATS:
            self._arguments += map(np.uint32, matrix.shape)
            groups = -(-layout.parts * SLICE // (group if group > 1 else SLICE * CPU_SLICES))
        self._sizes = (groups * group,), (group,)

    @property
    def format(self) -> str:
        return self._format

    @property
    def stream_bytes(self) -> int:
        return self._bytes

    def scaled(self, scales: NDArray[np.float64]) -> Scaled:
        runtime = self.device.runtime
        if self._empty or not runtime.has_float64:
            return super().scaled(scales)
        # The scale of an empty row does not matter.
        shared = bool(((scales == scales.max()) | (scales == 0)).all())
        with opencl_errors():
            buffer = runtime.constant(scales.max(keepdims=True) if shared else scales)
        return self._runner(1 if shared else 2, buffer)

    def _multiply(self, x: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.zeros(self.shape[0], np.int64) if self._empty else self._exact(x)

    @cached_property
    def _exact(self) -> Callable[..., NDArray]:
        return self._runner(0)

    def _runner(self, scales: int, *scaling: cl.Buffer) -> Callable[..., NDArray]:
        """A function of x and, if there is scaling, the step."""
        device, fixed = self.device, self._arguments
        with opencl_errors():
            shared = device.runtime.kernel(
                __package__, "spmv.cl", self.format, SCALES=scales, **self._macros
            )
            # A kernel of its own, told its scalars' types, launches tens of microseconds sooner.
            kernel = cl.Kernel(shared.program, self.format)
            leading = [None, None, None, np.float64] if scales else [None, None]
            kernel.set_scalar_arg_dtypes(leading + [getattr(a, "dtype", None) for a in fixed])

        def run(x: NDArray[np.int32], *step: float) -> NDArray:
            def launch(queue: cl.CommandQueue, source: cl.Buffer, target: cl.Buffer) -> list:
                return [kernel(queue, *self._sizes, source, target, *scaling, *step, *fixed)]

            y = np.empty(self.shape[0], np.float64 if scales else np.int64)
            for _ in device.ring.stream([Chunk(x, y, launch)], device.last_run.stages):
                self._count(x, y)
            return y

        return run
