"""Packs finished sums, from whichever lanes they end in, into a queue of full lines."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import delayed, wire
from quadir_hw.spmv.gateware.lanes import delayed_lanes, drive
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.words import SUM_BITS
from quadir_hw.stream import ram


class Router(wiring.Component):
    """Moves each valid sum to the lane that its `places` entry names.

    Valid sums have consecutive places, modulo the lanes, and a butterfly network routes any such
    pattern with no conflict. Latency: log2(lanes) clocks. Throughput: `lanes` sums per clock.
    """

    def __init__(self, lanes: int) -> None:
        self.latency = lanes.bit_length() - 1
        super().__init__(
            {
                "valid": In(lanes),
                "places": In(range(lanes)).array(lanes),
                "sums": In(SUM_BITS).array(lanes),
                "routed_valid": Out(lanes),
                "routed_sums": Out(SUM_BITS).array(lanes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = range(len(self.sums))
        valid, places, sums = self.valid, list(self.places), list(self.sums)
        for level in range(self.latency):
            # Each level settles one bit of the place, lowest first, and drops it.
            partners = [lane ^ 1 << level for lane in lanes]
            crosses = Signal(len(lanes), name=f"crosses{level}")
            m.d.comb += crosses.eq(
                valid & Cat(places[lane][0] ^ (lane >> level & 1) for lane in lanes)
            )
            valid = valid & ~crosses | Cat(crosses[partner] for partner in partners)
            valid = delayed(m, valid, name=f"level{level}_valid", reset=True)
            sums = delayed_lanes(m, _swapped(sums, crosses, partners), name=f"level{level}_sum")
            if level < self.latency - 1:
                places = _swapped([place[1:] for place in places], crosses, partners)
                places = delayed_lanes(m, places, name=f"level{level}_place")
        m.d.comb += self.routed_valid.eq(valid)
        drive(m, self.routed_sums, sums)
        return m


def _swapped(values: list[Value], crosses: Value, partners: list[int]) -> list[Value]:
    return [
        Mux(crosses[other], values[other], own) for own, other in zip(values, partners, strict=True)
    ]


class LineQueue(wiring.Component):
    """One queue for each lane, written separately and read together as a line.

    A write to the last lane completes a line. `room` falls early enough for every word that is
    already in the pipeline to complete one. Latency: 2 clocks.
    """

    def __init__(self, params: SpmvParams) -> None:
        self._params = params
        super().__init__(
            {
                "valid": In(params.lanes),
                "sums": In(SUM_BITS).array(params.lanes),
                "room": Out(1),
                "empty": Out(1),
                "o": Out(stream.Signature(params.lanes * SUM_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lines = self._params.queue_lines
        head = Signal(range(lines))
        stored = Signal(range(lines))
        advance = wire(m, self.o.ready | ~self.o.valid, name="advance")
        read = wire(m, advance & stored.any(), name="read")
        m.d.comb += self.empty.eq(~stored.any() & ~self.o.valid)
        m.d.sync += [
            head.eq(head + read),
            stored.eq(stored + self.valid[-1] - read),
            self.room.eq(stored < self._params.queue_threshold),
            self.o.valid.eq(read | ~advance),
        ]
        line = []
        for lane, (valid, value) in enumerate(zip(self.valid, self.sums, strict=True)):
            m.submodules[f"lane{lane}"] = storage = ram(SUM_BITS, lines)
            writer, reader = storage.write_port(), storage.read_port()
            m.d.sync += writer.addr.eq(writer.addr + valid)
            drive(m, [writer.en, writer.data, reader.en, reader.addr], [valid, value, read, head])
            line.append(reader.data)
        m.d.comb += self.o.payload.eq(Cat(line))
        return m
