"""The gateware that finds, checks and makes the frames of `protocol`."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ETHERNET
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import delayed, select, split
from quadir_hw.shells.uart.protocol import CHECK_BYTES, END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE
from quadir_hw.stream import beat

_BYTES = stream.Signature(8, always_ready=True)


class Deframer(wiring.Component):
    """Undoes escapes. `o` gives a frame's bytes, with its CRC, before they are known to be good.

    `first` marks the first of them. `ended` is high for one clock after a frame that is not
    empty, and `intact` says then whether it passed its check. Bytes come several clocks apart.
    """

    def __init__(self) -> None:
        flags = dict.fromkeys(["first", "ended", "intact"], Out(1))
        super().__init__({"i": In(_BYTES), "o": Out(_BYTES), **flags})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.check = check = CRC32_ETHERNET(data_width=8).create()
        m.d.comb += [
            check.start.eq(self.o.valid & self.first),
            check.valid.eq(self.o.valid),
            check.data.eq(self.o.payload),
        ]
        byte, escaped, begun = self.i.payload, Signal(), Signal()
        m.d.sync += [self.o.valid.eq(0), self.ended.eq(0), self.intact.eq(check.match_detected)]
        with m.If(self.i.valid):
            m.d.sync += escaped.eq(byte == ESCAPE)
            with m.If(byte == END):
                m.d.sync += [self.ended.eq(begun), begun.eq(0)]
            with m.Elif(byte != ESCAPE):
                m.d.sync += [
                    self.o.payload.eq(Mux(escaped, Mux(byte == ESCAPED_END, END, ESCAPE), byte)),
                    self.o.valid.eq(1),
                    self.first.eq(~begun),
                    begun.eq(1),
                ]
        return m


class Framer(wiring.Component):
    """Turns the bytes on `i`, up to `last`, into a frame. `idle` is high between frames.

    Once a frame has begun, it takes the next byte without looking at `valid`, whenever `o` has
    just taken one. `o` must need several clocks for each.
    """

    def __init__(self) -> None:
        super().__init__(
            {"i": In(stream.Signature(beat(8))), "o": Out(stream.Signature(8)), "idle": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.check = check = CRC32_ETHERNET(data_width=8).create()
        byte = Signal(8)
        in_check = Signal()
        checked = Signal(range(CHECK_BYTES + 1))
        m.d.comb += [check.data.eq(byte), check.valid.eq(delayed(m, self.i.ready, name="taken"))]

        def send(value: object, then: str) -> None:
            m.d.comb += [self.o.valid.eq(1), self.o.payload.eq(value)]
            with m.If(self.o.ready):
                m.next = then

        with m.FSM():
            with m.State("idle"):
                m.d.comb += [self.idle.eq(1), check.start.eq(1)]
                m.d.sync += [in_check.eq(0), checked.eq(0)]
                with m.If(self.i.valid):
                    send(END, "fetch")
            with m.State("fetch"):
                m.next = "sort"
                with m.If(~in_check):
                    m.d.comb += self.i.ready.eq(1)
                    m.d.sync += [byte.eq(self.i.payload.data), in_check.eq(self.i.payload.last)]
                with m.Elif(checked == CHECK_BYTES):
                    m.next = "end"
                with m.Else():
                    part = select(checked, split(check.crc, 8))
                    m.d.sync += [byte.eq(part), checked.eq(checked + 1)]
            with m.State("sort"):
                with m.If(byte.matches(END, ESCAPE)):
                    send(ESCAPE, "escaped")
                with m.Else():
                    send(byte, "fetch")
            with m.State("escaped"):
                send(Mux(byte == END, ESCAPED_END, ESCAPED_ESCAPE), "fetch")
            with m.State("end"):
                send(END, "idle")
        return m
