"""A link to the kernel in an .xclbin or .aocx."""

import os
import weakref
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

import pyopencl as cl
from filelock import FileLock, Timeout

from quadir.devices.fpga.loading import errors_hold_nothing, load
from quadir.devices.fpga.memory import CardMemory
from quadir.devices.fpga.ring import CardRing
from quadir.devices.opencl.runtime import opencl_errors
from quadir.devices.stages import Stages
from quadir_hw.cache import cache_dir
from quadir_hw.link import Link, LinkError, Reply, Request

DEFAULT_TIMEOUT = 60.0
MOST_KEPT_BYTES = 2 << 30


class CardLink(Link):
    """Loads the vendor's `card` of this number, or else the first that takes the binary.

    `memory` keeps up to `keep_bytes` of requests on the card: by default half of its memory, and
    at most 2 GiB. A launch, or a wait for another user of the card, may take `timeout` seconds.
    Links to one card take turns, an exchange at a time. `stages` adds up the seconds of upload,
    kernel, download and staging, which overlap.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        card: int | None = None,
        keep_bytes: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        if keep_bytes is not None and keep_bytes < 0:
            raise ValueError(f"keep_bytes cannot be negative, got {keep_bytes}")
        if not timeout > 0:
            raise ValueError(f"timeout must be positive, got {timeout}")
        with opencl_errors(), errors_hold_nothing():
            loaded = load(Path(path), card)
            if keep_bytes is None:
                keep_bytes = min(loaded.memory_bytes // 2, MOST_KEPT_BYTES)
            self._ring = CardRing(loaded, timeout)
        self.memory = CardMemory(loaded.runtime.context, keep_bytes)
        self._release = weakref.finalize(self, _release, self.memory, self._ring)
        self.stages = Stages()
        lock = cache_dir() / "cards" / f"{loaded.card_name}.lock"
        self._turn = FileLock(lock, timeout=timeout, thread_local=False)
        self._current: Generator[Reply, None, None] | None = None

    def exchange(self, requests: Iterable[Request]) -> Iterator[Reply]:
        self._abandon_current()
        self._current = self._replies(requests)
        return self._current

    def close(self) -> None:
        self._abandon_current()
        self._release()

    def _abandon_current(self) -> None:
        if self._current is not None:
            self._current.close()
            self._current = None

    def _replies(self, requests: Iterable[Request]) -> Generator[Reply, None, None]:
        if not self._release.alive:
            raise LinkError("the link is closed")
        try:
            # Another user's tables must not be loaded between this one's tables and its rows.
            with self._turn, errors_hold_nothing():
                yield from self._ring.exchange(requests, self.stages)
        except Timeout:
            raise LinkError(f"the card has been in use for {self._turn.timeout:g} s") from None
        except cl.Error as error:
            raise LinkError(f"the card's runtime failed: {error}") from error


def _release(memory: CardMemory, ring: CardRing) -> None:
    memory.clear()
    ring.close()
