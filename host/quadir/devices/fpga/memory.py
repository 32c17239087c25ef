"""Requests that stay in card memory, so that a later launch sends only what has changed."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from quadir_hw.link import Request
from quadir_hw.packet import aligned_bytes

# A small request is charged this much, which bounds the number of buffers too.
LEAST_CHARGE_BYTES = 256 << 10


@dataclass(eq=False)
class Home:
    """One request's buffer on the card. `launch` is the latest that reads it, once it is filled."""

    buffer: cl.Buffer
    size: int
    reply_limit: int
    call: object
    launch: cl.Event | None = None

    def again(self, changes: Sequence[tuple[int, NDArray]] = ()) -> KeptRequest:
        """The request once more, with each contiguous array written at its offset in bytes."""
        pieces = [piece.view(np.uint8) for _, piece in changes]
        spans = [(offset, piece.nbytes) for offset, piece in changes]
        data = aligned_bytes(sum(size for _, size in spans))
        return KeptRequest(np.concatenate(pieces, out=data) if pieces else data, self, spans)


class KeptRequest(Request):
    """Its `data` is only what must be sent: the bytes of each `(offset, size)` in `spans`."""

    home: Home
    spans: Sequence[tuple[int, int]]

    def __new__(cls, data: NDArray[np.uint8], home: Home, spans: Sequence[tuple[int, int]]) -> Self:
        request = super().__new__(cls, data, home.reply_limit)
        request.home, request.spans = home, spans
        return request


class CardMemory:
    """Up to `capacity` bytes of requests, by key.

    The least recently used make room, but never for the `call` that last used them. So data too
    large to keep holds on to its first part, and the rest streams past it.
    """

    def __init__(self, context: cl.Context, capacity: int) -> None:
        self.capacity, self.used = capacity, 0
        self._context = context
        self._homes: dict[Hashable, Home] = {}  # in order of use

    def find(self, key: Hashable, call: object) -> Home | None:
        home = self._homes.get(key)
        if home is None or home.launch is None:
            return None
        home.call, self._homes[key] = call, self._homes.pop(key)
        return home

    def keep(self, key: Hashable, request: Request, call: object) -> Request:
        """`request`, which from its launch on stays under `key` if there is room."""
        size = request.data.nbytes
        if _charge(size) > self.capacity:
            return request
        spare = self._remove(key) if key in self._homes else None
        while self.used + _charge(size) > self.capacity:
            oldest = next(iter(self._homes))
            if self._homes[oldest].call is call:
                return request
            spare = self._remove(oldest)
        # Making a buffer costs more than filling it.
        buffer = spare.buffer if spare and spare.size == size else self._new_buffer(size)
        home = self._homes[key] = Home(buffer, size, request.reply_limit, call)
        self.used += _charge(size)
        return KeptRequest(request.data, home, [(0, size)])

    def clear(self) -> None:
        for key in list(self._homes):
            self._remove(key).launch = None  # a request may outlive this, and so would the event

    def _new_buffer(self, size: int) -> cl.Buffer:
        return cl.Buffer(self._context, cl.mem_flags.READ_ONLY, size)

    def _remove(self, key: Hashable) -> Home:
        home = self._homes.pop(key)
        self.used -= _charge(home.size)
        return home


def _charge(size: int) -> int:
    return max(size, LEAST_CHARGE_BYTES)
