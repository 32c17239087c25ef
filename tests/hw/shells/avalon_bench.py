"""cocotb tests of the Avalon shell, called as the OpenCL kernel's pipelined loop calls it."""

import random
from collections import deque

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from numpy.testing import assert_array_equal

from quadir_hw.shells.avalon import AvalonShell
from quadir_hw.shells.avalon_calls import FLAG_LAG, Offer, Result
from tests.hw.shells.harness import packets
from tests.sim.loopback import JAM, expected_replies, random_requests, spell

bench = cocotb.test(timeout_time=2, timeout_unit="ms")


class Caller:
    """`gap` and `stall` are the chances that a clock has no call, and takes no result."""

    def __init__(self, dut, gap=0.0, stall=0.0):
        self.dut, self.gap, self.stall = dut, gap, stall
        self.port_bytes = len(dut.beat) // 8
        self.clocks, self.held_back = 0, 0
        self._calls, self._results = 0, []

    async def power_up(self):
        dut = self.dut
        dut.resetn.value, dut.ivalid.value, dut.iready.value = 0, 0, 0
        Clock(dut.clock, 10, unit="ns", impl="gpi").start(start_high=False)
        await ClockCycles(dut.clock, 3)
        assert (dut.oready.value, dut.ovalid.value) == (0, 0)
        dut.resetn.value = 1
        return self

    async def call(self, beat=0, offer=0):
        """Make one call. Its result comes later."""
        while random.random() < self.gap:
            await self._clock(False, random.getrandbits(8 * self.port_bytes), random.getrandbits(3))
        while not await self._clock(True, beat, offer):
            pass
        self._calls += 1

    async def results(self):
        while len(self._results) < self._calls:
            await self._clock(False, 0, 0)
        results, self._results, self._calls = self._results, [], 0
        return results

    async def exchange(self, request):
        size, data = self.port_bytes, request.data.tobytes()
        beats = deque(data[start : start + size] for start in range(0, len(data), size))
        while not (flags := self._late_flags()) & Result.LAST:
            self.held_back += bool(beats and flags & Result.ALMOST_FULL)
            if beats and not flags & Result.ALMOST_FULL:
                beat = int.from_bytes(beats.popleft(), "little")
                await self.call(beat, Offer.BEAT | (0 if beats else Offer.LAST))
            else:
                await self.call()
        return np.concatenate([beat for beat, flags in await self.results() if flags & Result.BEAT])

    def _late_flags(self):
        return self._results[self._calls - FLAG_LAG][1] if self._calls >= FLAG_LAG else 0

    async def _clock(self, valid, beat, offer):
        dut, ready = self.dut, random.random() >= self.stall
        dut.ivalid.value, dut.beat.value, dut.offer.value = valid, beat, int(offer)
        dut.iready.value = ready
        await dut.clock.rising_edge
        self.clocks += 1
        if dut.ovalid.value and ready:
            result = dut.result.value.to_unsigned().to_bytes(2 * self.port_bytes, "little")
            lanes = np.frombuffer(result, "<u4").reshape(-1, 2)
            self._results.append((lanes[:, 0].copy().view(np.uint8), int(lanes[0, 1])))
        taken = valid and bool(dut.oready.value)
        assert 0 <= self._calls + taken - len(self._results) <= AvalonShell.CAPACITY
        return taken


@bench
async def plays_packets_with_stalls(dut):
    caller = await Caller(dut, gap=0.1, stall=0.1).power_up()
    for request, expected in packets():
        assert_array_equal(await caller.exchange(request), expected)


@bench
async def takes_a_beat_on_every_clock(dut):
    caller = await Caller(dut).power_up()
    requests = random_requests(0, [1500 * caller.port_bytes // 64])
    (expected,) = expected_replies(requests, 8 * caller.port_bytes)
    assert_array_equal(await caller.exchange(requests[0]), expected)
    assert caller.held_back == 0
    assert caller.clocks < 1500 + FLAG_LAG + 10


@bench
async def loses_nothing_when_the_flag_is_read_late(dut):
    """The kernel inside takes nothing for a long time, so the queue fills as far as it can."""
    caller = await Caller(dut).power_up()
    requests = random_requests(0, [2500 * caller.port_bytes // 64])
    (expected,) = expected_replies(requests, 8 * caller.port_bytes)
    assert_array_equal(await caller.exchange(requests[0]), expected)
    assert caller.held_back > 0


@bench
async def clear_revives_a_jammed_kernel(dut):
    caller = await Caller(dut).power_up()
    jam = int.from_bytes(spell(JAM).data[: caller.port_bytes].tobytes(), "little")
    for _ in range(20):
        await caller.call(jam, Offer.BEAT)
    await caller.results()
    for offer in (Offer.CLEAR, 0, 0, 0):
        await caller.call(offer=offer)
    assert [flags for _, flags in await caller.results()] == [Result.LAST, 0, 0, 0]
    requests = random_requests(0, [2])
    (expected,) = expected_replies(requests, 8 * caller.port_bytes)
    assert_array_equal(await caller.exchange(requests[0]), expected)
