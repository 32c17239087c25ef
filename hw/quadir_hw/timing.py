"""Exact clock counts of the frame and the stream blocks, from which kernels build cycle models.

All assume a host that never pauses. Clock 0 takes a request's first beat. Every buffer is deep
enough that the slowest stage never waits for space, so stages can be timed one after another.
"""

from dataclasses import dataclass
from math import gcd

import numpy as np
from numpy.typing import NDArray

from quadir_hw.kernel import KernelParams
from quadir_hw.packet import BLOCK_BYTES, ceil_div

Clocks = NDArray[np.int64]

QUEUE_LATENCY = 2
PORT_LATENCY = 1


def block_beats(params: KernelParams) -> int:
    return BLOCK_BYTES // params.port_bytes


def first_payload_clock(params: KernelParams) -> int:
    """When the core is first offered a beat. `start` is high on the clock before."""
    return block_beats(params) + 4


def request_cycles(params: KernelParams, done_clock: int) -> int:
    """Clocks from a request's first beat in to its reply's last beat out, both included.

    The core raises `done` on `done_clock`, with at most one block of the packet unread. The next
    request can start on the following clock, so the counts of a sequence add up.
    """
    return done_clock + 2 * block_beats(params) + 3


def queue_depth(latency: int, interval: int = 1) -> int:
    """The places in a `CreditQueue`, a power of two."""
    round_trip = latency + QUEUE_LATENCY + 2
    # One more place for the item being started, and one for the item that a consumer holds.
    return 1 << (ceil_div(round_trip, interval) + 1).bit_length()


def in_turn(earliest: Clocks, interval: int = 1) -> Clocks:
    """When items pass a point that takes one every `interval` clocks, none before `earliest`."""
    spacing = np.arange(earliest.size) * interval
    return np.maximum.accumulate(earliest - spacing) + spacing


@dataclass(frozen=True)
class GearboxTiming:
    """The timing of a `quadir_hw.gearbox` block. Sizes are in any one unit."""

    in_size: int
    out_size: int
    uneven: bool = False

    @property
    def latency(self) -> int:
        """1 for a `Repacker`, else 0."""
        narrower = min(self.in_size, self.out_size)
        return int(self.uneven or gcd(self.in_size, self.out_size) < narrower)

    @property
    def fullest_ready(self) -> int:
        """The most that a `Repacker` holds while it still takes input."""
        slack = self.out_size if self.uneven and self.in_size > self.out_size else 0
        return self.out_size + min(self.in_size, self.out_size) - 1 + slack

    def outputs(self, offered: Clocks, ends: Clocks) -> Clocks:
        """When each complete output leaves, given each input's clock and cumulative size."""
        output_ends = np.arange(self.out_size, ends[-1] + 1, self.out_size)
        return in_turn(offered[np.searchsorted(ends, output_ends)] + self.latency)

    def flushed(self, offered: Clocks, ends: Clocks, *, flush_delay: int) -> int:
        """When it is empty, if `flush` rises `flush_delay` clocks after the last input is taken."""
        outputs = self.outputs(offered, ends)
        free = int(outputs[-1]) + 1 if outputs.size else 0
        missing = int(-ends[-1] % self.out_size)
        if not self.latency:
            return max(int(offered[-1]), free - 1) + flush_delay + missing // self.in_size
        # Each input waits until enough outputs have left to make room for it.
        leaving = ceil_div(np.append(0, ends[:-1]) - self.fullest_ready, self.out_size)
        roomy = np.append(0, outputs + 1)[np.maximum(leaving, 0)]
        taken = int(in_turn(np.maximum(offered, roomy))[-1])
        return max(taken + flush_delay, free) + (2 if missing else 0)
