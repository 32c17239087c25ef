"""cocotb tests of the Vitis shell. Most expect the loopback kernel inside it."""

import json
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles
from numpy.testing import assert_array_equal

from quadir_hw.link import LinkError
from quadir_hw.shells.card import Fault, read_reply
from tests.hw.shells.harness import packets
from tests.hw.shells.vitis_card import (
    CTRL,
    DONE,
    FAULTS,
    FIRST_ARGUMENT,
    GIER,
    IDLE,
    IER,
    ISR,
    REPLY_AT,
    REQUEST_AT,
    Card,
)
from tests.sim.loopback import expected_replies, random_requests

bench = cocotb.test(timeout_time=2, timeout_unit="ms")


def looped(dut, blocks):
    requests = random_requests(0, blocks)
    return list(zip(requests, expected_replies(requests, len(dut.m_axi_gmem_RDATA)), strict=True))


@bench
async def plays_packets_with_stalls(dut):
    card = await Card.power_up(dut, latency=5, stall=0.3)
    for request, expected in packets():
        assert_array_equal((await card.exchange(request)).data, expected)


@bench
async def crosses_boundaries(dut):
    card = await Card.power_up(dut, stall=0.2)
    places = [
        (0, 0),
        (4096 - 64, 4096 - 64),
        (4096 - 128, 64),
        (2**32 - 64, 2**32 - 128),
        (64, 4032),
    ]
    last_cycle = 0
    for (request, expected), (at, to) in zip(looped(dut, [1, 1, 2, 5, 66]), places, strict=True):
        reply = await card.exchange(request, REQUEST_AT + at, REPLY_AT + to)
        assert_array_equal(reply.data, expected)
        beats = request.data.size * 8 // len(dut.m_axi_gmem_RDATA)
        assert last_cycle < reply.first_cycle <= reply.last_cycle - beats
        assert reply.last_cycle - reply.first_cycle < card.clocks
        last_cycle = reply.last_cycle


@bench
async def outlasts_a_blocked_write_channel(dut):
    card = await Card.power_up(dut)
    port_bytes = len(dut.m_axi_gmem_RDATA) // 8
    writes = card.ram.write_if
    channels = (writes.aw_channel, writes.w_channel, writes.b_channel)
    for channel, (request, expected) in zip(
        channels, looped(dut, [26 * port_bytes] * 3), strict=True
    ):
        channel.pause = True
        launch = cocotb.start_soon(card.exchange(request))
        await ClockCycles(dut.ap_clk, 1750)
        assert not launch.done()
        channel.pause = False
        assert_array_equal((await launch).data, expected)


@bench
async def reports_short_and_long_replies(dut):
    card = await Card.power_up(dut)
    (short, its_reply), (long, cut_reply), (after, last_reply) = looped(dut, [2, 5, 1])
    assert_array_equal((await card.exchange(short._replace(reply_limit=640))).data, its_reply)
    written = await card.launch(long._replace(reply_limit=128))
    assert_array_equal(written[:128], cut_reply[:128])
    with pytest.raises(LinkError, match="longer than its limit"):
        read_reply(written, card.ticket)
    assert_array_equal((await card.exchange(after)).data, last_reply)


@bench
async def reports_bus_errors(dut):
    card = await Card.power_up(dut, latency=30)
    (zeros,) = random_requests(0, [3])
    zeros.data[:] = 0  # as memory returns with an error, so the loopback's state stays known
    for bad, fault, message in [
        (REQUEST_AT, Fault.READ_ERROR, "refused a read"),
        (REQUEST_AT + 128, Fault.READ_ERROR, "refused a read"),
        (REPLY_AT + 128, Fault.WRITE_ERROR, "refused a write"),
        (REPLY_AT + 192, Fault.WRITE_ERROR, "without writing its summary"),
    ]:
        card.bad = {bad}
        with pytest.raises(LinkError, match=message):
            await card.exchange(zeros)
        assert await card.control.read_dword(FAULTS) == fault
    card.bad = set()
    ((request, expected),) = looped(dut, [3])
    assert_array_equal((await card.exchange(request)).data, expected)
    assert await card.control.read_dword(FAULTS) == 0


@bench
async def refuses_bad_arguments(dut):
    card = await Card.power_up(dut)
    good = [REQUEST_AT, REPLY_AT, 64, 64]
    for index, value in [(0, 32), (1, 4), (2, 96), (3, 65), (2, 0), (3, 0)]:
        await card.start(*good[:index], value, *good[index + 1 :])
        await card.poll()
        assert await card.control.read_dword(FAULTS) == Fault.BAD_ARGUMENT
        assert card.reads == card.writes == []
    ((request, expected),) = looped(dut, [1])
    assert_array_equal((await card.exchange(request)).data, expected)


@bench
async def interrupts_as_xrt_expects(dut):
    card = await Card.power_up(dut)
    control = card.control
    assert await control.read_dword(CTRL) == IDLE
    await control.write_dword(CTRL, 0)
    await control.write_dword(FIRST_ARGUMENT, 0x11223344)
    await control.write_byte(FIRST_ARGUMENT + 2, 0xAA)
    assert await control.read_dword(FIRST_ARGUMENT) == 0x11AA3344
    assert await control.read_dword(CTRL) == IDLE

    await control.write_dword(IER, 1)
    await card.start(REQUEST_AT, REPLY_AT, 64, 64)
    await card.poll()
    assert (await control.read_dword(ISR), dut.interrupt.value) == (1, 0)
    await control.write_dword(ISR, 1)
    await control.write_dword(GIER, 1)
    for _ in range(2):
        await card.start(REQUEST_AT, REPLY_AT, 640, 640)
        await control.write_dword(CTRL, 0)
        assert not dut.interrupt.value
        await dut.interrupt.rising_edge
        assert await control.read_dword(CTRL) & DONE
        await control.write_dword(ISR, await control.read_dword(ISR))
        assert (await control.read_dword(ISR), dut.interrupt.value) == (0, 0)
    await control.write_dword(ISR, 2)
    assert (await control.read_dword(ISR), dut.interrupt.value) == (2, 1)


@bench
async def counts_clocks_at_high_latency(dut):
    """Leaves the last packet's beats, and its clocks from start to done, in rate.json."""
    card = await Card.power_up(dut, latency=100)
    for request, expected in packets():
        assert np.array_equal((await card.exchange(request)).data, expected)
    beats = request.data.size * 8 // len(dut.m_axi_gmem_RDATA)
    Path("rate.json").write_text(json.dumps({"beats": beats, "clocks": card.clocks}))
