"""What every link does on each clock: when it pauses, and what it holds a design to.

`verilator_loop.cpp` applies the same rules at speed, and the tests hold the two together.
"""

from collections import deque
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from quadir_hw.link import LinkError

GAP, STALL = 1, 2
PATTERN_CLOCKS = 65_521  # a prime, so that the pattern never locks to a job's own period
QUIET_CLOCKS = 16
PATIENCE_CLOCKS = 20_000


class Fault(IntEnum):
    STUCK = 1
    SURPLUS = 2
    OVERLONG = 3
    UNSTEADY = 4
    UNDEFINED = 5

    def error(self, cycle: int) -> LinkError:
        return LinkError(f"at clock {cycle} the design {_FAULT_TEXTS[self]}")


_FAULT_TEXTS = {
    Fault.STUCK: "is stuck: it has long taken no beat and given none",
    Fault.SURPLUS: "offered a beat that no request asked for",
    Fault.OVERLONG: "gave a reply longer than its request allows",
    Fault.UNSTEADY: "withdrew or changed a stalled output beat",
    Fault.UNDEFINED: "drove X or Z on s_axis_tready or an m_axis output; is one unconnected?",
}


def pause_pattern(gap: float, stall: float, seed: int) -> NDArray[np.uint8]:
    """GAP and STALL flags for successive clocks, to be repeated.

    Most pauses last one clock. A few last up to 64, which fills and empties queues.
    """
    if not gap and not stall:
        return np.zeros(1, np.uint8)
    rng = np.random.default_rng(seed)
    pattern = np.zeros(PATTERN_CLOCKS, np.uint8)
    for flag, share in ((GAP, gap), (STALL, stall)):
        bursts = rng.random(PATTERN_CLOCKS) < 0.02
        lengths = np.where(bursts, rng.integers(2, 65, PATTERN_CLOCKS), 1)
        paused = np.repeat(rng.random(PATTERN_CLOCKS) < share, lengths)
        pattern[paused[:PATTERN_CLOCKS]] |= flag
    pattern[-1] = 0  # however high the shares, beats move
    return pattern


class Referee:
    """Watches both ports, stamps each reply with its clocks, and raises LinkError on a fault."""

    def __init__(self, pattern: bytes, patience: int) -> None:
        self._pattern = pattern
        self._patience = patience
        self.cycle = 0
        self.reset()

    def reset(self) -> None:
        self.stamps: deque[tuple[int, int]] = deque()
        self._limits: deque[int] = deque()
        self._first_cycles: deque[int] = deque()
        self._beats_owed = self._reply_beats = self._waited = 0
        self._in_request = False
        self._held: tuple[int, bool] | None = None

    def expect(self, request_beats: int, reply_limit_beats: int) -> None:
        self._beats_owed += request_beats
        self._limits.append(reply_limit_beats)

    @property
    def busy(self) -> bool:
        return bool(self._beats_owed or self._limits)

    def pauses(self, flag: int, ahead: int = 0) -> bool:
        return bool(self._pattern[(self.cycle + ahead) % len(self._pattern)] & flag)

    def observe(self, taken: bool, last: bool, output: tuple[int, bool] | None) -> None:
        """Account for one clock: whether an input beat was taken, and the output on offer."""
        stalled = self.pauses(STALL)
        if taken:
            if not self._in_request:
                self._first_cycles.append(self.cycle)
            self._in_request = not last
            self._beats_owed -= 1
        if self._held is not None and output != self._held:
            raise Fault.UNSTEADY.error(self.cycle)
        self._held = output if stalled else None
        if output is not None and not self._first_cycles:
            raise Fault.SURPLUS.error(self.cycle)
        if output is not None and not stalled:
            self._take_output(last=output[1])
        if taken or output is not None or not self.busy:
            self._waited = 0
        elif not self.pauses(GAP):
            self._waited += 1
            if self._waited > self._patience:
                raise Fault.STUCK.error(self.cycle)
        self.cycle += 1

    def _take_output(self, last: bool) -> None:
        self._reply_beats += 1
        if self._reply_beats > self._limits[0]:
            raise Fault.OVERLONG.error(self.cycle)
        if last:
            self.stamps.append((self._first_cycles.popleft(), self.cycle))
            self._limits.popleft()
            self._reply_beats = 0
