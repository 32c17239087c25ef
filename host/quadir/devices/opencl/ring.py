"""Chunks through a kernel, with upload, kernel and download overlapped and memory bounded."""

from __future__ import annotations

import os
import time
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
import pyopencl as cl
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike, NDArray

from quadir.devices.opencl.runtime import Runtime
from quadir.devices.stages import Stages

# One thread copies about 10 GB/s, far short of a PCIe 5 link.
_COPY_THREADS = min(8, os.cpu_count() or 1)
_LEAST_THREAD_BYTES = 1 << 20

Launch = Callable[[cl.CommandQueue, cl.Buffer, cl.Buffer], list[cl.Event]]


class Chunk(NamedTuple):
    """`launch(queue, input, output)` enqueues the kernels that turn `source` into `target`.

    `source` may have any strides; `target` is contiguous.
    """

    source: NDArray
    target: NDArray
    launch: Launch


# A `Chunk`, or whatever else a ring's `_start` takes that has a `target`.
Work = TypeVar("Work")


class Flight(NamedTuple):
    chunk: Any
    events: dict[str, list[cl.Event]]
    landing: NDArray
    # Whatever the device may still read or write.
    held: tuple


class Ring(ABC, Generic[Work]):
    """Keeps one chunk in flight on each of its queues, and knows no kernel."""

    def __init__(self, runtime: Runtime, depth: int) -> None:
        self._runtime = runtime
        self._queues = [runtime.queue() for _ in range(depth)]

    def stream(self, chunks: Iterable[Work], seconds: Stages) -> Generator[Work, None, None]:
        """Yield each chunk once its target is filled, in order, adding each stage's `seconds`."""
        flights: deque[Flight] = deque()
        try:
            for index, chunk in enumerate(chunks):
                if len(flights) == len(self._queues):
                    yield self._land(flights, seconds)
                slot = index % len(self._queues)
                flights.append(self._start(slot, chunk, seconds))
                self._submit(self._queues[slot])
            while flights:
                yield self._land(flights, seconds)
        finally:
            self._finish(flights)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
        """An array that this ring streams from or to with no copy on the host."""
        return np.empty(shape, dtype)

    @abstractmethod
    def _start(self, slot: int, chunk: Work, seconds: Stages) -> Flight: ...

    def _submit(self, queue: cl.CommandQueue) -> None:
        queue.flush()

    def _finish(self, flights: deque[Flight]) -> None:
        """After an interrupt, the device must not outlive the memory that it works on."""
        for queue in self._queues:
            queue.finish()

    def _land(self, flights: deque[Flight], seconds: Stages) -> Work:
        chunk, events, landing, _ = flights[0]
        cl.wait_for_events([event for stage in events.values() for event in stage])
        flights.popleft()
        for name, stage in events.items():
            for event in stage:
                seconds.add_event(name, event.profile.start, event.profile.end)
        if landing is not chunk.target:
            timed_copy(chunk.target, landing, seconds)
        return chunk


class InPlaceRing(Ring[Chunk]):
    """For a device that shares the host's memory: kernels work on the caller's own arrays."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime, depth=2)

    def _start(self, slot: int, chunk: Chunk, seconds: Stages) -> Flight:
        queue, context, flags = self._queues[slot], self._runtime.context, cl.mem_flags
        rows = np.ascontiguousarray(chunk.source)
        source = cl.Buffer(context, flags.READ_ONLY | flags.USE_HOST_PTR, hostbuf=rows)
        target = cl.Buffer(context, flags.WRITE_ONLY | flags.USE_HOST_PTR, hostbuf=chunk.target)
        kernel = chunk.launch(queue, source, target)
        # Reading a buffer into its own host memory copies nothing, but makes the writes visible.
        download = cl.enqueue_copy(queue, chunk.target, target, is_blocking=False)
        events = {"kernel": kernel, "download": [download]}
        return Flight(chunk, events, chunk.target, (source, target))


class BufferRing(Ring[Work]):
    """For a device across a bus: each of three queues has its buffers there, and on the host."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime, depth=3)
        self._buffers: dict[tuple[int, str], cl.Buffer] = {}
        self._staging: dict[tuple[int, str], NDArray[np.uint8]] = {}
        self._locked: weakref.WeakValueDictionary[int, NDArray] = weakref.WeakValueDictionary()

    def _buffer(self, key: tuple[int, str], size: int) -> cl.Buffer:
        if key not in self._buffers or self._buffers[key].size < size:
            self._buffers[key] = cl.Buffer(self._runtime.context, cl.mem_flags.READ_WRITE, size)
        return self._buffers[key]

    def _staged(self, key: tuple[int, str], array: NDArray) -> NDArray:
        """The array itself if it is page-locked, or else the slot's page-locked stand-in."""
        low, high = byte_bounds(array)
        regions = map(byte_bounds, self._locked.values())
        if array.flags.c_contiguous and any(a <= low and high <= b for a, b in regions):
            return array
        if key not in self._staging or self._staging[key].size < array.nbytes:
            self._staging[key] = self.empty((array.nbytes,), np.uint8)
        return self._staging[key][: array.nbytes].view(array.dtype).reshape(array.shape)


class StagedRing(BufferRing[Chunk]):
    """Chunks pass through page-locked buffers."""

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        buffer = cl.Buffer(self._runtime.context, flags, size)
        access = cast(cl.map_flags, cl.map_flags.READ | cl.map_flags.WRITE)
        array, _ = cl.enqueue_map_buffer(self._queues[0], buffer, access, 0, shape, np.dtype(dtype))
        self._locked[id(array)] = array
        return array

    def _start(self, slot: int, chunk: Chunk, seconds: Stages) -> Flight:
        queue = self._queues[slot]
        rows = self._staged((slot, "in"), chunk.source)
        landing = self._staged((slot, "out"), chunk.target)
        if rows is not chunk.source:
            timed_copy(rows, chunk.source, seconds)
        source = self._buffer((slot, "in"), rows.nbytes)
        target = self._buffer((slot, "out"), landing.nbytes)
        events = {
            "upload": [cl.enqueue_copy(queue, source, rows, is_blocking=False)],
            "kernel": chunk.launch(queue, source, target),
            "download": [cl.enqueue_copy(queue, landing, target, is_blocking=False)],
        }
        return Flight(chunk, events, landing, (rows,))


def timed_copy(target: NDArray, source: NDArray, seconds: Stages) -> None:
    start = time.perf_counter()
    parts = min(_COPY_THREADS, target.nbytes // _LEAST_THREAD_BYTES)
    if parts < 2:
        np.copyto(target, source)
    else:
        with ThreadPoolExecutor(parts) as pool:
            list(pool.map(np.copyto, np.array_split(target, parts), np.array_split(source, parts)))
    seconds["staging"] += time.perf_counter() - start
