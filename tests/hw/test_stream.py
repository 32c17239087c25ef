import random
from itertools import pairwise

import pytest
from amaranth import ClockDomain, Module
from amaranth.lib import stream, wiring
from amaranth.sim import Simulator
from hypothesis import given
from hypothesis import strategies as st

from quadir_hw.gearbox import Repacker, gearbox
from quadir_hw.pipeline import delayed
from quadir_hw.stream import Buffer, CreditQueue

shares = st.sampled_from([0.0, 0.3, 0.8])


class Pipeline(wiring.Component):
    """A delay line that never stalls, in front of a credit queue."""

    i: wiring.In(stream.Signature(8))
    o: wiring.Out(stream.Signature(8))

    def __init__(self, latency):
        self.latency = latency
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.queue = queue = CreditQueue(8, latency=self.latency)
        wiring.connect(m, queue.o, wiring.flipped(self.o))
        m.d.comb += [
            self.i.ready.eq(queue.room),
            queue.reserve.eq(self.i.valid & queue.room),
            queue.i.valid.eq(delayed(m, queue.reserve, self.latency, name="valid")),
            queue.i.payload.eq(delayed(m, self.i.payload, self.latency, name="item")),
        ]
        return m


def play(block, items, outputs, *, gap=0.0, stall=0.0, counts=None):
    """Send `items`, flush, and return what came out, with the clocks of inputs and of outputs."""
    rng = random.Random(len(items))
    received, taken, given_at = [], [], []

    async def bench(context):
        offering, held, quiet = False, None, 0
        for clock in range(100 * (len(items) + outputs + 1)):
            remaining = len(taken) < len(items)
            offering = offering or (remaining and rng.random() >= gap)
            context.set(block.i.valid, offering)
            context.set(block.i.payload, items[len(taken)] if offering else rng.getrandbits(8))
            context.set(block.o.ready, rng.random() >= stall)
            if counts and offering:
                context.set(block.count, counts[len(taken)])
            if hasattr(block, "flush"):
                context.set(block.flush, not remaining)
            sampled = block.i.ready, block.o.valid, block.o.ready, block.o.payload
            _, _, accepted, valid, ready, payload = await context.tick().sample(*sampled)
            assert held is None or (valid and payload == held)
            held = payload if valid and not ready else None
            if offering and accepted:
                offering = False
                taken.append(clock)
            if valid and ready:
                received.append(payload)
                given_at.append(clock)
            quiet += len(received) >= outputs
            if quiet > 30:
                break

    top = Module()
    top.submodules.block = block
    top.domains.sync = ClockDomain()
    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return received, taken, given_at


def is_unbroken(clocks):
    return all(later == earlier + 1 for earlier, later in pairwise(clocks))


def regroup(pieces, size):
    return [
        int.from_bytes(pieces[start : start + size], "little")
        for start in range(0, len(pieces), size)
    ]


@given(st.integers(0, 14), shares, shares)
def test_buffer_and_credit_queue_keep_every_item_in_order(latency, gap, stall):
    items = list(range(60))
    for block in Buffer(8), Pipeline(latency):
        assert play(block, items, len(items), gap=gap, stall=stall)[0] == items


@pytest.mark.parametrize("latency", [None, 1, 2, 10, 11])
def test_buffer_and_credit_queue_move_an_item_on_every_clock(latency):
    block, delay = (Pipeline(latency), latency + 2) if latency else (Buffer(8), 1)
    _, taken, given_at = play(block, list(range(50)), 50)
    assert taken == list(range(50))
    assert given_at == list(range(delay, delay + 50))


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 30), shares, shares)
def test_gearbox_keeps_bytes_in_order_and_pads_with_zeros(size_in, size_out, count, gap, stall):
    data = random.Random(count).randbytes(count * size_in)
    expected = regroup(data, size_out)
    block = gearbox(size_in * 8, size_out * 8)
    assert play(block, regroup(data, size_in), len(expected), gap=gap, stall=stall)[0] == expected


@given(st.integers(1, 9), st.integers(1, 9))
def test_gearbox_moves_its_narrower_side_on_every_clock(size_in, size_out):
    items = [1] * 4 * size_out
    _, taken, given_at = play(gearbox(size_in * 8, size_out * 8), items, 4 * size_in)
    assert len(given_at) == 4 * size_in
    assert is_unbroken(taken if size_in <= size_out else given_at)


@given(st.integers(1, 6), st.lists(st.integers(1, 5), min_size=1, max_size=30), shares)
def test_repacker_drops_the_units_past_each_count(size_out, counts, stall):
    rng = random.Random(0)
    items = [rng.randbytes(5) for _ in counts]
    kept = b"".join(item[:count] for item, count in zip(items, counts, strict=True))
    expected = regroup(kept, size_out)
    block = Repacker(40, size_out * 8, unit_bits=8, uneven=True)
    words = regroup(b"".join(items), 5)
    assert play(block, words, len(expected), stall=stall, counts=counts)[0] == expected


def test_repacker_stays_busy_while_a_short_item_passes():
    block = Repacker(9, 4, unit_bits=1, uneven=True)
    _, _, given_at = play(block, [0] * 40, 50, counts=[9, 1] * 20)
    assert len(given_at) == 50
    assert is_unbroken(given_at)
