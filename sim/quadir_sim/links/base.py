"""What the simulated links share: options, the order of an exchange, and clean-up."""

from __future__ import annotations

import os
import secrets
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir_hw.kernel import KernelParams
from quadir_hw.link import Link, LinkError, Reply, Request
from quadir_sim.design import Design
from quadir_sim.links.rules import PATIENCE_CLOCKS, QUIET_CLOCKS, pause_pattern

UNLIMITED = 2**62


class MismatchError(LinkError):
    """A reply differs from the one expected."""


@dataclass(frozen=True, kw_only=True)
class LinkOptions:
    """How a simulated link treats its design.

    `gap` and `stall` are the shares of clocks on which the input is withheld and the output
    refused, at random from `seed`. `waves` names a .vcd file, written when the link closes. A
    design is stuck once `patience` clocks, plus four times its latency, pass without a beat.
    `plusargs`, such as "+mode=3", go to a Verilog simulator.
    """

    gap: float = 0.0
    stall: float = 0.0
    seed: int = 0
    waves: str | os.PathLike[str] | None = None
    patience: int = PATIENCE_CLOCKS
    plusargs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, share in (("gap", self.gap), ("stall", self.stall)):
            if not 0 <= share < 1:
                raise ValueError(f"{name} must be at least 0 and below 1, got {share}")
        if self.seed < 0:
            raise ValueError(f"seed must not be negative, got {self.seed}")
        if self.patience < 1:
            raise ValueError(f"patience must be positive, got {self.patience}")
        if self.waves is not None and Path(self.waves).suffix != ".vcd":
            raise ValueError(f"waves must name a .vcd file, got {os.fspath(self.waves)!r}")


class SimulatedLink(Link):
    """A link that owns the clock. Time stands still between calls, so requests go back to back.

    A design that sticks, breaks the handshake or says too much raises LinkError and closes the
    link.
    """

    def __init__(self, design: KernelParams | Design, options: LinkOptions) -> None:
        self.port_bytes = design.port_bits // 8
        self._options = options
        self._patience = options.patience + 4 * design.latency
        self._pattern = pause_pattern(options.gap, options.stall, options.seed).tobytes()
        self._exchange: object | None = None
        self._resources = ExitStack()
        self._release = weakref.finalize(self, self._resources.close)
        waves = None
        if options.waves is not None:
            waves = self._resources.enter_context(_published(Path(options.waves).absolute()))
        self._step(self._start, design, waves)
        self.reset()

    def exchange(self, requests: Iterable[Request]) -> Iterator[Reply]:
        self._discard_unread()
        self._exchange = mine = object()
        for request in requests:
            for reply in self._step(self._send, self._checked(request), UNLIMITED):
                yield reply
                if self._exchange is not mine:
                    raise LinkError("a later exchange has discarded the rest of this one")
        replies = self._step(self._drain, QUIET_CLOCKS)
        self._exchange = None
        yield from replies

    def check(
        self, requests: Iterable[Request], expected: Iterable[NDArray[np.uint8]]
    ) -> list[Reply]:
        """Play the requests, and raise MismatchError unless every reply is exactly as expected."""
        replies = list(self.exchange(requests))
        for number, (reply, wanted) in enumerate(zip_longest(replies, expected)):
            if reply is None or wanted is None:
                raise MismatchError(f"{len(replies)} replies came, which is not the count expected")
            got = reply.data
            if len(got) != len(wanted):
                raise MismatchError(f"reply {number} has {len(got)} bytes, expected {len(wanted)}")
            if (wrong := np.flatnonzero(got != wanted)).size:
                raise MismatchError(
                    f"reply {number} differs in {wrong.size} bytes: byte {wrong[0]} is "
                    f"{got[wrong[0]]:#04x}, expected {wanted[wrong[0]]:#04x}"
                )
        return replies

    def reset(self) -> None:
        """Reset the design for one clock, and forget the requests in flight."""
        self._exchange = None
        self._step(self._reset)
        self._step(self._drain, QUIET_CLOCKS)

    def reset_during(self, request: Request, clocks: int) -> None:
        """Start a request, and reset the design that many clocks later."""
        if clocks < 1:
            raise ValueError(f"clocks must be positive, got {clocks}")
        self._discard_unread()
        self._step(self._send, self._checked(request), clocks)
        self.reset()

    def close(self) -> None:
        self._release()

    def _discard_unread(self) -> None:
        if self._exchange is not None:
            self._exchange = None
            self._step(self._drain, QUIET_CLOCKS)

    def _checked(self, request: Request) -> Request:
        data = np.ascontiguousarray(request.data)
        if data.dtype != np.uint8 or data.ndim != 1 or not data.size or data.size % self.port_bytes:
            raise ValueError(
                f"a request must be uint8 bytes that fill whole {self.port_bytes}-byte beats, "
                f"got {data.dtype} of shape {data.shape}"
            )
        if request.reply_limit < self.port_bytes:
            raise ValueError(f"reply_limit must be at least one beat, got {request.reply_limit}")
        return Request(data, int(request.reply_limit))

    def _step(self, action: Callable[..., Any], *arguments: Any) -> Any:
        if not self._release.alive:
            raise LinkError("the link is closed")
        try:
            return action(*arguments)
        except BaseException:
            self.close()
            raise

    @abstractmethod
    def _start(self, design: KernelParams | Design, waves: Path | None) -> None:
        """Build and start the simulator, and put its clean-up on `_resources`."""

    @abstractmethod
    def _send(self, request: Request, clocks: int) -> list[Reply]:
        """Clock exactly `clocks` times or, if UNLIMITED, until the next request is needed."""

    @abstractmethod
    def _drain(self, quiet_clocks: int) -> list[Reply]:
        """Clock until every reply is out, and then `quiet_clocks` more."""

    @abstractmethod
    def _reset(self) -> None: ...


@contextmanager
def _published(target: Path) -> Iterator[Path]:
    """A scratch path that becomes `target` at the end, even of a run that failed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{secrets.token_hex(4)}.vcd")
    yield scratch
    if scratch.exists():
        scratch.replace(target)
