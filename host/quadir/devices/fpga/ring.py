"""The buffer ring, for a kernel that has state and a card that may hang."""

import ctypes
import random
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray

from quadir.devices.fpga.loading import Loaded, await_release
from quadir.devices.fpga.memory import KeptRequest
from quadir.devices.opencl.ring import BufferRing, Flight, Stages, timed_copy
from quadir_hw.link import LinkError, Reply, Request
from quadir_hw.packet import ALIGNMENT, BLOCK_BYTES, aligned_bytes
from quadir_hw.shells.card import MAX_PACKET_BYTES, read_reply


class Packet:
    """A request on its way through the ring, and the array that takes what its launch writes."""

    def __init__(self, request: Request, ticket: int) -> None:
        self.request, self.ticket = request, ticket
        self.size = request.home.size if isinstance(request, KeptRequest) else request.data.nbytes
        for name, size in (("a request", self.size), ("a reply's limit", request.reply_limit)):
            if size % BLOCK_BYTES or not 0 < size <= MAX_PACKET_BYTES:
                raise ValueError(
                    f"{name} must be a multiple of {BLOCK_BYTES} bytes, from {BLOCK_BYTES} to "
                    f"{MAX_PACKET_BYTES}, got {size}"
                )
        self.target = aligned_bytes(request.reply_limit + BLOCK_BYTES)


class CardRing(BufferRing[Packet]):
    """Transfers overlap the launches, which run one at a time and in order."""

    def __init__(self, loaded: Loaded, timeout: float) -> None:
        super().__init__(loaded.runtime)
        self._program, self._kernel, self._timeout = loaded.program, loaded.kernel, timeout
        self._previous: list[cl.Event] = []
        self._hung = False
        # Card memory may still hold the summaries of an earlier process.
        self._ticket = random.SystemRandom().getrandbits(32)

    def exchange(self, requests: Iterable[Request], seconds: Stages) -> Iterator[Reply]:
        if self._hung:
            raise LinkError("the card has stopped answering; reset it")
        with closing(self.stream(map(self._packet, requests), seconds)) as packets:
            for packet in packets:
                yield read_reply(packet.target, packet.ticket)

    def close(self) -> None:
        """Leave the card free for another binary."""
        del self._kernel, self._previous
        self._buffers.clear()
        if not self._hung:
            await_release(self._program)
        del self._program

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
        """Plain aligned memory: on these runtimes a mapped buffer would take card memory too."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        return aligned_bytes(size).view(dtype).reshape(shape)

    def _packet(self, request: Request) -> Packet:
        self._ticket = self._ticket % (2**32 - 1) + 1  # never zero, as fresh memory is
        return Packet(request, self._ticket)

    def _start(self, slot: int, packet: Packet, seconds: Stages) -> Flight:
        queue, request = self._queues[slot], packet.request
        kept = request if isinstance(request, KeptRequest) else None
        source = kept.home.buffer if kept else self._buffer((slot, "in"), packet.size)
        target = self._buffer((slot, "out"), packet.target.nbytes)
        # XRT picks a buffer's bank from the argument that it is given to, so this comes first.
        scalars = np.array([packet.size, request.reply_limit, packet.ticket], np.uint32)
        self._kernel.set_args(source, target, *scalars)

        data = request.data
        if data.ctypes.data % ALIGNMENT or not data.flags.c_contiguous:
            data = self._staged((slot, "in"), data)
            timed_copy(data, request.data, seconds)
        readers = [kept.home.launch] if kept and kept.home.launch else []
        uploads, start = [], 0
        for offset, size in kept.spans if kept else [(0, packet.size)]:
            piece, start = data[start : start + size], start + size
            uploads.append(
                cl.enqueue_copy(
                    queue, source, piece, dst_offset=offset, wait_for=readers, is_blocking=False
                )
            )
        launch = self._launch(queue, source, target, packet)
        if kept:
            kept.home.launch = launch
        download = cl.enqueue_copy(queue, packet.target, target, is_blocking=False)
        events = {"upload": uploads, "kernel": [launch], "download": [download]}
        return Flight(packet, events, packet.target, (source, target, data))

    def _launch(
        self, queue: cl.CommandQueue, source: cl.Buffer, target: cl.Buffer, packet: Packet
    ) -> cl.Event:
        event = cl.enqueue_nd_range_kernel(queue, self._kernel, (1,), (1,), wait_for=self._previous)
        self._previous = [event]
        return event

    def _submit(self, queue: cl.CommandQueue) -> None:
        """The cards' runtimes start work unasked, and their flush waits for the kernel to end."""

    def _land(self, flights: deque[Flight], seconds: Stages) -> Packet:
        self._await(flights[0])
        return super()._land(flights, seconds)

    def _finish(self, flights: deque[Flight]) -> None:
        with suppress(LinkError):
            for flight in flights:
                self._await(flight)
        if self._hung:
            # The card may yet write to this memory, and releasing an event would wait for it.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((vars(self).copy(), flights)))
        else:
            super()._finish(flights)

    def _await(self, flight: Flight) -> None:
        """OpenCL's own waits have no time limit, and hold back Ctrl-C."""
        (download,), start = flight.events["download"], time.monotonic()
        while download.command_execution_status > cl.command_execution_status.COMPLETE:
            waited = time.monotonic() - start
            if self._hung or waited > self._timeout:
                self._hung = True
                raise LinkError(f"the card did not answer in {self._timeout:g} s; reset it")
            time.sleep(min(waited / 16, 0.01))
