"""A link to a Verilated design, loaded into this process and clocked by `verilator_loop.cpp`."""

import ctypes
import os
from collections import deque
from ctypes import c_char_p, c_int, c_int64, c_void_p
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quadir_hw.kernel import KernelParams
from quadir_hw.link import LinkError, Reply, Request
from quadir_sim.design import Design, design_of
from quadir_sim.links.base import UNLIMITED, SimulatedLink
from quadir_sim.links.rules import Fault
from quadir_sim.verilate import build_library

CLOCKS_SPENT, REQUEST_TAKEN, REPLIES_OUT = range(3)
CLOCKS_PER_CALL = 1 << 15  # Ctrl-C is heard between calls
REPLY_HEADER_BYTES = 32

_FUNCTIONS = {
    "link_beat_bytes": (c_int64, []),
    "link_error": (c_char_p, [c_void_p]),
    "link_open": (c_void_p, [c_void_p, c_char_p, c_int64, c_int64, c_int, c_void_p]),
    "link_record": (None, [c_void_p, c_char_p]),
    "link_close": (None, [c_void_p]),
    "link_offer": (None, [c_void_p, c_void_p, c_int64, c_void_p]),
    "link_reset": (None, [c_void_p]),
    "link_run": (c_int, [c_void_p, c_int, c_int64]),
}


class _Progress(ctypes.Structure):
    _fields_ = (("cycle", c_int64), ("replies", c_int64), ("reached", c_int64))


@cache
def _load(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(os.fspath(path))
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class VerilatorLink(SimulatedLink):
    def _start(self, design: KernelParams | Design, waves: Path | None) -> None:
        self._library = library = _load(build_library(design_of(design), trace=bool(waves)))
        if (size := library.link_beat_bytes()) != self.port_bytes:
            raise LinkError(f"the design's ports have {8 * size} bits, not {8 * self.port_bytes}")
        self._progress = _Progress()
        self._buffers: deque[NDArray[np.uint8]] = deque()
        plusargs = [os.fsencode(plusarg) for plusarg in self._options.plusargs]
        self._link = library.link_open(
            ctypes.byref(self._progress),
            *(self._pattern, len(self._pattern), self._patience),
            *(len(plusargs), (c_char_p * len(plusargs))(*plusargs)),
        )
        self._resources.callback(library.link_close, self._link)
        if waves:
            waves.touch()  # so that a folder we cannot write to is an OSError
            library.link_record(self._link, os.fsencode(waves))

    def _send(self, request: Request, clocks: int) -> list[Reply]:
        buffer = np.empty(REPLY_HEADER_BYTES + request.reply_limit, np.uint8)
        buffer[:REPLY_HEADER_BYTES].view(np.int64)[:2] = request.reply_limit, 0
        self._buffers.append(buffer)
        data = request.data
        self._library.link_offer(self._link, data.ctypes.data, data.size, buffer.ctypes.data)
        self._run(REQUEST_TAKEN if clocks == UNLIMITED else CLOCKS_SPENT, clocks)
        return self._replies()

    def _drain(self, quiet_clocks: int) -> list[Reply]:
        self._run(REPLIES_OUT, UNLIMITED)
        self._run(CLOCKS_SPENT, quiet_clocks)
        return self._replies()

    def _reset(self) -> None:
        self._library.link_reset(self._link)
        self._buffers.clear()
        self._run(CLOCKS_SPENT, 1)

    def _run(self, until: int, clocks: int) -> None:
        for remaining in range(clocks, 0, -CLOCKS_PER_CALL):
            status = self._library.link_run(self._link, until, min(remaining, CLOCKS_PER_CALL))
            if status > 0:
                raise Fault(status).error(self._progress.cycle)
            if status < 0:
                cause = self._library.link_error(self._link).decode(errors="replace")
                raise LinkError(f"at clock {self._progress.cycle} the design stopped: {cause}")
            if self._progress.reached:
                return

    def _replies(self) -> list[Reply]:
        replies = []
        for _ in range(self._progress.replies):
            buffer = self._buffers.popleft()
            _, size, first_cycle, last_cycle = buffer[:REPLY_HEADER_BYTES].view(np.int64).tolist()
            replies.append(Reply(buffer[REPLY_HEADER_BYTES:][:size], first_cycle, last_cycle))
        self._progress.replies = 0
        return replies
