"""A whole design, but for its pin buffers: a kernel, the serial link and a status LED."""

from amaranth import Cat, ClockDomain, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.kernel import KernelParams
from quadir_hw.packet import WORD_BITS
from quadir_hw.pipeline import delayed, select, split
from quadir_hw.shells.uart.frames import Deframer, Framer
from quadir_hw.shells.uart.line import Receiver, Transmitter
from quadir_hw.shells.uart.memories import COUNT_BITS, Meter, ReplyMemory, RequestMemory
from quadir_hw.shells.uart.protocol import (
    ANSWER,
    ANSWER_BYTES,
    ORDER,
    VERSION,
    Action,
    require_baud,
)

# An answer leaves once the kernel has moved nothing for 2 ** _QUIET_BITS clocks.
_QUIET_BITS = 7
_ORDER = data.StructLayout(dict.fromkeys(["sequence", "action", "beats", "repeats"], COUNT_BITS))


class UartShell(wiring.Component):
    """Carries out the orders of `protocol`. `rst` is synchronous, and needed only for a button.

    Orders that arrive while it answers are ignored. `led` blinks until a host connects; it is
    then lit, but dark during each answer.
    """

    def __init__(self, params: KernelParams, *, clock_hz: float, baud: int) -> None:
        require_baud(clock_hz, baud)
        self._params, self._clock_hz, self._baud = params, round(clock_hz), baud
        pins = {"rx": In(1, init=1), "tx": Out(1, init=1), "led": Out(1)}
        super().__init__({"clk": In(1), "rst": In(1), **pins})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.clk), sync.rst.eq(self.rst)]
        deframer, framer = self._attach_line(m)
        restart = Signal(init=1)
        requests, replies, meter = self._attach_kernel(m, restart)
        busy = delayed(m, requests.busy | meter.active, name="busy")

        listening, heard, accepted = Signal(), Signal(), Signal()
        order = self._read_order(m, deframer, requests, storing=accepted)
        # An order counts only if the shell listened from its first byte, and its beats only if the
        # memory was free from then on.
        with m.If(deframer.o.valid & deframer.first):
            m.d.sync += [heard.eq(listening), accepted.eq(listening & ~busy)]

        connected, damaged = Signal(), Signal()
        sequence = Signal(COUNT_BITS)
        is_new = delayed(m, connected & (order.sequence != sequence), name="is_new")
        resets, polls, replays = (
            delayed(m, order.action == action, name=action.name.lower())
            for action in (Action.RESET, Action.POLL, Action.REPLAY)
        )
        m.d.sync += [restart.eq(0), requests.start.eq(0), meter.start.eq(0)]
        m.d.comb += [
            requests.beats.eq(order.beats),
            requests.repeats.eq(order.repeats),
            requests.ends.eq(order.action != Action.SEND),
            meter.repeats.eq(order.repeats),
        ]
        quiet = Signal(_QUIET_BITS + 1)
        with m.FSM():
            with m.State("listen"):
                m.d.comb += listening.eq(1)
                m.d.sync += [quiet.eq(0), damaged.eq(~deframer.intact)]
                with m.If(deframer.ended & heard):
                    m.next = "decide"
            with m.State("decide"):
                m.next = "answer"
                with m.If(~damaged & (resets | (is_new & (polls | accepted)))):
                    m.next = "collect"
                    m.d.comb += replies.clear.eq(1)
                    m.d.sync += [
                        sequence.eq(order.sequence),
                        connected.eq(1),
                        restart.eq(resets),
                        requests.start.eq(~resets & ~polls),
                        meter.start.eq(replays),
                    ]
            with m.State("collect"):
                m.d.comb += replies.open.eq(~restart)
                moved = replies.moving | (requests.o.valid & requests.o.ready & ~meter.active)
                m.d.sync += quiet.eq(Mux(delayed(m, moved, name="moved"), 0, quiet + 1))
                with m.If(quiet[-1]):
                    m.next = "answer"
            with m.State("answer"):
                m.d.comb += framer.i.valid.eq(1)
                with m.If(framer.i.ready & framer.i.payload.last):
                    m.next = "finish"
            with m.State("finish"), m.If(framer.idle):
                m.next = "listen"

        # The state goes first: once it says "not busy", the counts that follow it are final.
        header = Cat(
            Const(VERSION, 8),
            Cat(connected, damaged, busy, replies.ended, Const(0, 4)),
            *(sequence, meter.cycles, meter.digest),
            *(Const(word, WORD_BITS) for word in (self._clock_hz, self._params.port_bytes)),
        )
        self._write_answer(m, framer, header, replies, Mux(damaged, 0, replies.size))

        blink = Signal(range(self._clock_hz))
        m.d.sync += [blink.eq(blink + 1), self.led.eq(Mux(connected, listening, blink[-1]))]
        return m

    def _attach_line(self, m: Module) -> tuple[Deframer, Framer]:
        clocks_per_bit = self._clock_hz / self._baud
        m.submodules.receiver = receiver = Receiver(clocks_per_bit)
        m.submodules.transmitter = transmitter = Transmitter(clocks_per_bit)
        m.submodules.deframer = deframer = Deframer()
        m.submodules.framer = framer = Framer()
        wiring.connect(m, receiver.o, deframer.i)
        wiring.connect(m, framer.o, transmitter.i)
        m.d.comb += [receiver.pin.eq(self.rx), self.tx.eq(transmitter.pin)]
        return deframer, framer

    def _attach_kernel(self, m: Module, restart: Value) -> tuple[RequestMemory, ReplyMemory, Meter]:
        port_bits, kernel = self._params.port_bits, self._params.gateware()
        requests, replies, meter = (
            RequestMemory(port_bits),
            ReplyMemory(port_bits),
            Meter(port_bits),
        )
        parts = {"kernel": kernel, "requests": requests, "replies": replies, "meter": meter}
        for name, part in parts.items():
            m.submodules[name] = ResetInserter(restart)(part)
        wiring.connect(m, requests.o, kernel.i)
        m.d.comb += [
            meter.offered.eq(kernel.i.valid),
            meter.i.payload.eq(kernel.o.payload),
            meter.i.valid.eq(kernel.o.valid),
            replies.i.payload.eq(kernel.o.payload),
            replies.i.valid.eq(kernel.o.valid & ~meter.active),
            kernel.o.ready.eq(replies.i.ready | meter.active),
        ]
        return requests, replies, meter

    def _read_order(
        self, m: Module, deframer: Deframer, requests: RequestMemory, *, storing: Value
    ) -> data.View:
        """Keep a frame's first bytes as the order, and give the rest to the request memory."""
        order = Signal(_ORDER)
        count = Signal(range(ORDER.size + 1))
        in_order = deframer.first | ~count[-1]
        with m.If(deframer.o.valid & in_order):
            m.d.sync += [
                order.eq(Cat(order.as_value()[8:], deframer.o.payload)),
                count.eq(Mux(deframer.first, 1, count + 1)),
            ]
        m.d.comb += [
            requests.rewind.eq(~count[-1]),
            requests.i.valid.eq(deframer.o.valid & ~in_order & storing),
            requests.i.payload.eq(deframer.o.payload),
        ]
        return order

    def _write_answer(
        self, m: Module, framer: Framer, header: Value, replies: ReplyMemory, size: Value
    ) -> None:
        """Give the framer the header, then `size` bytes. Each is ready long before it is needed."""
        index = Signal(range(ANSWER.size + ANSWER_BYTES + 1))
        with m.If(~framer.i.valid):
            m.d.sync += index.eq(0)
        with m.Elif(framer.i.ready):
            m.d.sync += index.eq(index + 1)
        in_header = delayed(m, index < ANSWER.size, name="in_header")
        header_byte = delayed(m, select(index, split(header, 8)), name="header_byte")
        final = delayed(m, size + (ANSWER.size - 1), name="final")
        m.d.sync += [
            replies.address.eq(index - ANSWER.size),
            framer.i.payload.data.eq(Mux(in_header, header_byte, replies.byte)),
            framer.i.payload.last.eq(index == final),
        ]
