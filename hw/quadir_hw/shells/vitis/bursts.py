"""Between a run of memory and a stream, in AXI4 bursts.

A burst never crosses a multiple of `BURST_BEATS` beats, which is 4 KiB on the widest bus. Neither
direction ever holds up the bus, so neither can block another master or the other direction.
"""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from quadir_hw.shells.vitis import axi
from quadir_hw.stream import beat

BURST_BEATS = 64
# As deep as a block RAM at its widest. It hides a latency of over 400 clocks.
QUEUE_BEATS = 512
OPEN_WRITE_BURSTS = 16

_OFFSET_BITS = BURST_BEATS.bit_length() - 1


class BurstReader(wiring.Component):
    """On `start`, streams `size` bytes at `address` as one packet; both are whole beats.

    It asks for a burst once it has room for it. `failed` marks a beat that came with an error.
    """

    def __init__(self, bits: int) -> None:
        self._bits = bits
        super().__init__(
            {
                "bus": Out(axi.reading(bits)),
                "start": In(1),
                "address": In(axi.ADDRESS_BITS),
                "size": In(32),
                "failed": Out(1),
                "o": Out(stream.Signature(beat(bits))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, shift = self.bus, axi.beat_shift(self._bits)
        m.submodules.queue = queue = SyncFIFOBuffered(width=self._bits, depth=QUEUE_BEATS)
        position = bus.ARADDR[shift:]
        unasked, undelivered = Signal(32 - shift), Signal(32 - shift)
        m.d.comb += [
            bus.RREADY.eq(1),
            queue.w_en.eq(bus.RVALID),
            queue.w_data.eq(bus.RDATA),
            self.failed.eq(bus.RVALID & bus.RRESP[1]),
            self.o.valid.eq(queue.r_rdy),
            self.o.payload.data.eq(queue.r_data),
            queue.r_en.eq(self.o.ready),
        ]

        delivered, asked = self.o.valid & self.o.ready, bus.ARVALID & bus.ARREADY
        length, booked = Signal(range(BURST_BEATS + 1)), Signal(range(QUEUE_BEATS + 1))
        m.d.sync += booked.eq(booked + Mux(asked, length, 0) - delivered)
        m.d.comb += bus.ARLEN.eq(length - 1)
        with m.If(asked):
            m.d.sync += [
                bus.ARVALID.eq(0),
                position.eq(position + length),
                unasked.eq(unasked - length),
            ]
        with m.If(~bus.ARVALID):
            to_boundary = (BURST_BEATS - position[:_OFFSET_BITS]).as_unsigned()
            m.d.sync += [
                length.eq(Mux(unasked < to_boundary, unasked, to_boundary)),
                bus.ARVALID.eq(unasked.any() & (booked <= QUEUE_BEATS - BURST_BEATS)),
            ]
        with m.If(delivered):
            m.d.sync += [undelivered.eq(undelivered - 1), self.o.payload.last.eq(undelivered == 2)]
        with m.If(self.start):
            beats = self.size[shift:]
            m.d.sync += [
                position.eq(self.address[shift:]),
                unasked.eq(beats),
                undelivered.eq(beats),
                self.o.payload.last.eq(beats == 1),
            ]
        return m


class BurstWriter(wiring.Component):
    """Writes beats at successive addresses, from `address` as it was on the latest `start`.

    It begins a burst once it holds all of it; `last` ends a burst early. `idle` is high once
    memory has answered every burst that has been ended. `failed` marks an answer with an error.
    """

    def __init__(self, bits: int) -> None:
        self._bits = bits
        super().__init__(
            {
                "bus": Out(axi.writing(bits)),
                "start": In(1),
                "address": In(axi.ADDRESS_BITS),
                "idle": Out(1),
                "failed": Out(1),
                "i": In(stream.Signature(beat(bits))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, shift = self.bus, axi.beat_shift(self._bits)
        burst = Signal(data.StructLayout({"first": axi.ADDRESS_BITS - shift, "more": _OFFSET_BITS}))
        m.submodules.beats = beats = SyncFIFOBuffered(width=self._bits + 1, depth=QUEUE_BEATS)
        m.submodules.bursts = bursts = SyncFIFOBuffered(
            width=len(burst.as_value()), depth=OPEN_WRITE_BURSTS
        )
        unsent, unanswered = (Signal(range(OPEN_WRITE_BURSTS + 1)) for _ in range(2))

        offset = Signal(_OFFSET_BITS)
        taken, ends = self.i.valid & self.i.ready, self.i.payload.last | offset.all()
        m.d.comb += [
            self.i.ready.eq(beats.w_rdy & (unanswered != OPEN_WRITE_BURSTS)),
            beats.w_en.eq(taken),
            beats.w_data.eq(Cat(self.i.payload.data, ends)),
            bursts.w_en.eq(taken & ends),
            bursts.w_data.eq(burst),
        ]
        with m.If(taken):
            m.d.sync += [offset.eq(offset + 1), burst.more.eq(Mux(ends, 0, burst.more + 1))]
        with m.If(bursts.w_en):
            m.d.sync += burst.first.eq((burst.first[_OFFSET_BITS:] + 1).shift_left(_OFFSET_BITS))
        with m.If(self.start):
            m.d.sync += [burst.first.eq(self.address[shift:]), offset.eq(self.address[shift:])]

        m.d.comb += [
            bus.AWVALID.eq(bursts.r_rdy),
            Cat(bus.AWADDR[shift:], bus.AWLEN).eq(bursts.r_data),
            bursts.r_en.eq(bus.AWREADY),
            bus.WVALID.eq(beats.r_rdy & unsent.any()),
            Cat(bus.WDATA, bus.WLAST).eq(beats.r_data),
            beats.r_en.eq(bus.WVALID & bus.WREADY),
            bus.BREADY.eq(1),
            self.failed.eq(bus.BVALID & bus.BRESP[1]),
            self.idle.eq(unanswered == 0),
        ]
        m.d.sync += [
            unsent.eq(unsent + bursts.w_en - (beats.r_en & bus.WLAST)),
            unanswered.eq(unanswered + bursts.w_en - bus.BVALID),
        ]
        return m
