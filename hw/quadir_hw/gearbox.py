"""Blocks that change a stream's width and keep its bits in order, lowest first."""

from math import gcd

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import count_round, select, split, wire
from quadir_hw.timing import GearboxTiming


class Gearbox(wiring.Component):
    """Turns items of `in_bits` into items of `out_bits`; the narrower side moves on every clock.

    After the last input, hold `flush` high to have a partial output completed with zeros.
    `empty` is high while no input that has been taken waits inside.
    """

    def __init__(self, in_bits: int, out_bits: int, **ports: wiring.Member) -> None:
        self.in_bits, self.out_bits = in_bits, out_bits
        super().__init__(
            {
                "i": In(stream.Signature(in_bits)),
                "o": Out(stream.Signature(out_bits)),
                "flush": In(1),
                "empty": Out(1),
                **ports,
            }
        )


class Splitter(Gearbox):
    """For an input that is a whole number of outputs. It stores nothing. Latency: 0."""

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pieces = split(self.i.payload, self.out_bits)
        position, final = count_round(m, len(pieces), self.o.valid & self.o.ready)
        m.d.comb += [
            self.o.valid.eq(self.i.valid),
            self.o.payload.eq(select(position, pieces)),
            self.i.ready.eq(self.o.ready & final),
            self.empty.eq(1),
        ]
        return m


class Joiner(Gearbox):
    """For an output that is a whole number of inputs. The last of them passes straight through.

    Latency: 0. A flush takes one clock for each missing input.
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count = self.out_bits // self.in_bits
        offered = self.i.valid | (self.flush & ~self.empty)
        piece = wire(m, Mux(self.flush, 0, self.i.payload), name="piece")
        position, final = count_round(m, count, offered & self.i.ready)
        held = [Signal(self.in_bits, name=f"held_{k}", reset_less=True) for k in range(count - 1)]
        for k, slot in enumerate(held):
            with m.If(position == k):
                m.d.sync += slot.eq(piece)
        m.d.comb += [
            self.o.valid.eq(offered & final),
            self.o.payload.eq(Cat(*held, piece)),
            self.i.ready.eq(self.o.ready | ~final),
            self.empty.eq(position == 0),
        ]
        return m


class Repacker(Gearbox):
    """For any two multiples of `unit_bits`. Only the lowest `count` units of an input are kept.

    `count` belongs to the item on `i`, and is the whole item unless driven. With `uneven`, more
    storage keeps the output busy while a short item passes. Neither handshake depends on the
    other. Latency: 1 clock. A flush takes 1 clock.
    """

    def __init__(
        self, in_bits: int, out_bits: int, *, unit_bits: int, uneven: bool = False
    ) -> None:
        self._unit_bits = unit_bits
        self._taken, self._given = in_bits // unit_bits, out_bits // unit_bits
        self._fullest_ready = GearboxTiming(self._taken, self._given, uneven).fullest_ready
        super().__init__(in_bits, out_bits, count=In(range(self._taken + 1), init=self._taken))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        capacity = self._fullest_ready + self._taken
        stored = Signal(capacity * self._unit_bits, reset_less=True)
        level = Signal(range(capacity + 1))
        # A comparison would become a carry chain, ahead of logic that reaches every stored bit.
        is_short = (Const((1 << self._given) - 1) >> level)[0]
        m.d.comb += [
            self.i.ready.eq(level <= self._fullest_ready),
            self.o.valid.eq(~is_short),
            self.o.payload.eq(stored),
            self.empty.eq(level == 0),
        ]

        # The input is copied above the level on every clock. It counts once the level rises.
        placed = wire(m, Mux(self.flush, 0, self.i.payload), name="placed")
        for bit in range(self._fullest_ready.bit_length()):
            shifted = Mux(level[bit], placed.shift_left(self._unit_bits << bit), placed)
            placed = wire(m, shifted[: len(stored)], name=f"placed_{bit}")
        merged = Signal.like(stored)
        units = zip(split(stored, self._unit_bits), split(placed, self._unit_bits), strict=False)
        m.d.comb += merged.eq(Cat(Mux(level > k, old, new) for k, (old, new) in enumerate(units)))

        pop = self.o.valid & self.o.ready
        filled = Mux(self.i.valid & self.i.ready, level + self.count, level)
        m.d.sync += [
            stored.eq(Mux(pop, merged[self.out_bits :], merged)),
            level.eq(Mux(pop, filled - self._given, filled)),
        ]
        with m.If(self.flush & ~self.empty & ~self.o.valid):
            m.d.sync += level.eq(self._given)
        return m


def gearbox(in_bits: int, out_bits: int) -> Gearbox:
    """The smallest gearbox between two widths. Between equal widths it is plain wires."""
    if in_bits % out_bits == 0:
        return Splitter(in_bits, out_bits)
    if out_bits % in_bits == 0:
        return Joiner(in_bits, out_bits)
    return Repacker(in_bits, out_bits, unit_bits=gcd(in_bits, out_bits))
