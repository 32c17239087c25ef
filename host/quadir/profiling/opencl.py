"""The yardsticks of an OpenCL device: a plain copy, a float32 weighted sum, other chunk sizes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from quadir.devices.opencl.device import OpenCLDevice
from quadir.devices.opencl.runtime import Runtime, opencl_errors
from quadir.profiling.timing import measure

SWEPT_CHUNK_BYTES = (256 << 10, 1 << 20, 4 << 20, 16 << 20, 32 << 20, 64 << 20)


class Float32Kernel:
    """`rows @ weights` on uncompressed rows, to be streamed as the codes are."""

    dtype = np.float32

    def __init__(self, runtime: Runtime, weights: NDArray[np.float32]) -> None:
        columns, self.width = weights.shape
        self._runtime = runtime
        self._run = 256 if runtime.is_cpu else 1
        self._kernel = runtime.kernel(
            __package__, "float32.cl", "float32_sum", COLUMNS=columns, RUN=self._run
        )
        self._weights = runtime.constant(weights.T)

    def launch(
        self, rows: int, queue: cl.CommandQueue, data: cl.Buffer, results: cl.Buffer
    ) -> list[cl.Event]:
        sizes = self._runtime.grid(-(-rows // self._run))
        counts = np.uint32(rows), np.uint32(self.width)
        return [self._kernel(queue, *sizes, data, results, *counts, self._weights)]


def float32_rate(
    device: OpenCLDevice, sample: NDArray, weights: NDArray, rows: int, repeats: int = 5
) -> dict[str, Any]:
    """The weighted sum of `rows` uncompressed rows, which repeat the sample, on the same ring."""
    # Any scale is as fast as another, and this one keeps float32 in range.
    sample, weights = (
        (array / (np.abs(array).max() or 1)).astype(np.float32) for array in (sample, weights)
    )
    data = device.page_locked(np.resize(sample, (rows, len(weights))))
    expected = np.resize(sample.astype(np.float64) @ weights, (rows, weights.shape[1]))
    limits = np.finfo(np.float32)
    slack = len(weights) * (limits.eps * np.abs(sample).max(axis=0) @ np.abs(weights) + limits.tiny)
    with opencl_errors():
        kernel = Float32Kernel(device.runtime, weights)
    timing = measure(
        lambda: device.stream(kernel, data),
        repeats,
        lambda sums: np.count_nonzero(~(np.abs(sums - expected) <= slack)),
    )
    return {"bytes_per_row": data[0].nbytes, **timing.report(rows=rows, bytes=data.nbytes)}


def copy_rate(
    device: OpenCLDevice, size: int, repeats: int = 5, download: bool = False
) -> dict[str, Any]:
    """One plain upload or download of `size` bytes, page-locked where the device stages."""
    with opencl_errors():
        size = min(size, device.runtime.device.max_mem_alloc_size)
        host = device.ring.empty((size,), np.uint8)
        host.fill(1)
        buffer = cl.Buffer(device.runtime.context, cl.mem_flags.READ_WRITE, size)
        queue = device.runtime.queue()
        cl.enqueue_copy(queue, buffer, host)
        ends = (host, buffer) if download else (buffer, host)
        timing = measure(lambda: cl.enqueue_copy(queue, *ends), repeats)
    return {"direction": "download" if download else "upload", **timing.report(bytes=size)}


def chunk_sweep(device: OpenCLDevice, timed: Callable[[], dict[str, Any]]) -> list[dict[str, Any]]:
    """The report of `timed` at each chunk size."""
    chosen, reports = device.chunk_bytes, []
    try:
        for size in SWEPT_CHUNK_BYTES:
            device.chunk_bytes = size
            reports.append({"chunk_bytes": size, **timed()})
    finally:
        device.chunk_bytes = chosen
    return reports
