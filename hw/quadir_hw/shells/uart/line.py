"""Bytes to and from the pins: eight data bits, no parity and one stop bit."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import delayed

_DATA_BITS = 8
_FRACTION_BITS = 10


def _bit_ticks(m: Module, clocks_per_bit: float, running: Value, *, head_start: float) -> Value:
    """One clock in each bit time while `running`, the first after `1 - head_start` of a bit.

    A phase accumulator keeps the average rate right when a bit is not a whole number of clocks.
    """
    bits = int(clocks_per_bit).bit_length() + _FRACTION_BITS
    phase = Signal(bits + 1, reset_less=True)
    with m.If(running):
        m.d.sync += phase.eq(phase[:bits] + round(2**bits / clocks_per_bit))
    with m.Else():
        m.d.sync += phase.eq(int(2**bits * head_start))
    return phase[bits]


class Receiver(wiring.Component):
    """Samples each bit in its middle. `o` is valid for one clock; a bad stop bit drops the byte."""

    def __init__(self, clocks_per_bit: float) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__(
            {"pin": In(1, init=1), "o": Out(stream.Signature(_DATA_BITS, always_ready=True))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        level = ~delayed(m, ~self.pin, 2, name="synchronised")
        running = Signal()
        position = Signal(range(_DATA_BITS + 2))
        # Seeing the start bit and making a tick take two clocks, which the head start wins back.
        early = min(0.5 + 2 / self._clocks_per_bit, 0.99)
        tick = _bit_ticks(m, self._clocks_per_bit, running, head_start=early)
        m.d.sync += self.o.valid.eq(0)
        with m.If(~running):
            m.d.sync += [running.eq(~level), position.eq(0)]
        with m.Elif(tick):
            m.d.sync += position.eq(position + 1)
            with m.If(position == 0):
                m.d.sync += running.eq(~level)
            with m.Elif(position == _DATA_BITS + 1):
                m.d.sync += [running.eq(0), self.o.valid.eq(level)]
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], level))
        return m


class Transmitter(wiring.Component):
    """Sends each byte on `i`. The pin comes straight from a flip-flop."""

    def __init__(self, clocks_per_bit: float) -> None:
        self._clocks_per_bit = clocks_per_bit
        super().__init__({"i": In(stream.Signature(_DATA_BITS)), "pin": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        running = Signal()
        unsent = Signal(_DATA_BITS + 1)  # the data, then the stop bit
        tick = _bit_ticks(m, self._clocks_per_bit, running, head_start=1 / self._clocks_per_bit)
        m.d.comb += self.i.ready.eq(~running)
        with m.If(~running):
            m.d.sync += [
                running.eq(self.i.valid),
                self.pin.eq(~self.i.valid),
                unsent.eq(Cat(self.i.payload, 1)),
            ]
        with m.Elif(tick):
            with m.If(unsent.any()):
                m.d.sync += [self.pin.eq(unsent[0]), unsent.eq(unsent[1:])]
            with m.Else():
                m.d.sync += running.eq(0)
        return m
