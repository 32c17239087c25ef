"""Any kernel as a Vitis RTL kernel. `quadir_hw.shells.card` says what a launch does."""

from amaranth import Cat, ClockDomain, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.kernel import KernelParams
from quadir_hw.packet import BLOCK_BYTES, BLOCK_SHIFT
from quadir_hw.pipeline import count_round, delayed, select, split
from quadir_hw.shells.card import Fault
from quadir_hw.shells.vitis import axi
from quadir_hw.shells.vitis.bursts import BurstReader, BurstWriter
from quadir_hw.shells.vitis.control import ARGUMENT_LAYOUT, Control
from quadir_hw.shells.vitis.registers import CONTROL_BUS, MEMORY_BUS


class VitisShell(wiring.Component):
    """The memory bus is as wide as the kernel's ports, and moves a beat per clock each way.

    A launch always ends, and only once memory has answered its last write. A bus error or a reply
    over its limit is recorded, and the packet still passes through the kernel, so the next launch
    finds it ready. A launch with a misaligned argument, or an empty packet, touches no memory.
    """

    def __init__(self, params: KernelParams) -> None:
        self._params = params
        buses = [
            (CONTROL_BUS, axi.lite().flip()),
            (MEMORY_BUS, axi.reading(params.port_bits)),
            (MEMORY_BUS, axi.writing(params.port_bits)),
        ]
        pins = {f"{bus}_{name}": pin for bus, kind in buses for name, pin in kind.members.items()}
        super().__init__({"ap_clk": In(1), "ap_rst_n": In(1), "interrupt": Out(1), **pins})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.ap_clk), sync.rst.eq(delayed(m, ~self.ap_rst_n, name="rst"))]
        m.submodules.control = control = Control()
        m.submodules.reader = reader = BurstReader(self._params.port_bits)
        m.submodules.kernel = kernel = self._params.gateware()
        m.submodules.writer = writer = BurstWriter(self._params.port_bits)
        m.d.comb += self.interrupt.eq(control.interrupt)
        self._wire_pins(m, CONTROL_BUS, control.bus)
        self._wire_pins(m, MEMORY_BUS, reader.bus)
        self._wire_pins(m, MEMORY_BUS, writer.bus)
        wiring.connect(m, reader.o, kernel.i)
        self._sequence(m, control, reader, kernel, writer)
        return m

    def _wire_pins(self, m: Module, prefix: str, bus: wiring.PureInterface) -> None:
        for name, member in bus.signature.members.items():
            pin, inner = getattr(self, f"{prefix}_{name}"), getattr(bus, name)
            m.d.comb += pin.eq(inner) if member.flow is Out else inner.eq(pin)

    def _sequence(
        self,
        m: Module,
        control: Control,
        reader: BurstReader,
        kernel: wiring.Component,
        writer: BurstWriter,
    ) -> None:
        launch, faults = Signal(ARGUMENT_LAYOUT), Signal.like(control.faults)
        port_bytes = self._params.port_bytes
        reply_bytes, final_place = Signal(32), Signal(32)
        clock, first_cycle, last_cycle, entered = Signal(64), Signal(64), Signal(64), Signal()
        summary = Cat(launch.ticket, reply_bytes, faults, Const(0, 64 - len(faults)))
        summary = Cat(summary, first_cycle, last_cycle, Const(0, 256))
        reporting = Signal()
        position, final = count_round(m, BLOCK_BYTES // port_bytes, reporting & writer.i.ready)

        def flag(fault: Fault) -> Value:
            return faults[fault.bit_length() - 1]

        m.d.comb += [
            control.faults.eq(faults),
            reader.address.eq(launch.request),
            reader.size.eq(launch.request_bytes),
            writer.address.eq(launch.reply),
            writer.i.payload.data.eq(kernel.o.payload.data),
        ]
        m.d.sync += clock.eq(clock + 1)
        with m.If(kernel.i.valid & kernel.i.ready & ~entered):
            m.d.sync += [first_cycle.eq(clock), entered.eq(1)]
        with m.If(reader.failed):
            m.d.sync += flag(Fault.READ_ERROR).eq(1)
        with m.If(writer.failed):
            m.d.sync += flag(Fault.WRITE_ERROR).eq(1)

        with m.FSM():
            with m.State("IDLE"), m.If(control.start):
                m.d.sync += [launch.eq(control.arguments), faults.eq(0), entered.eq(0)]
                m.next = "CHECK"
            with m.State("CHECK"):
                sizes = launch.request_bytes, launch.reply_limit
                odd = Cat(value[:BLOCK_SHIFT] for value in (launch.request, launch.reply, *sizes))
                m.d.sync += [reply_bytes.eq(0), final_place.eq(launch.reply_limit - port_bytes)]
                with m.If(odd.any() | (sizes[0] == 0) | (sizes[1] == 0)):
                    m.d.sync += flag(Fault.BAD_ARGUMENT).eq(1)
                    m.next = "FINISH"
                with m.Else():
                    m.next = "BEGIN"
            with m.State("BEGIN"):
                m.d.comb += [reader.start.eq(1), writer.start.eq(1)]
                m.d.sync += launch.reply.eq(launch.reply + launch.reply_limit)
                m.next = "REPLY"
            with m.State("REPLY"):
                m.d.comb += [
                    writer.i.valid.eq(kernel.o.valid),
                    writer.i.payload.last.eq(kernel.o.payload.last | (reply_bytes == final_place)),
                    kernel.o.ready.eq(writer.i.ready),
                ]
                m.d.sync += last_cycle.eq(clock)
                with m.If(kernel.o.valid & kernel.o.ready):
                    m.d.sync += reply_bytes.eq(reply_bytes + port_bytes)
                    with m.If(kernel.o.payload.last):
                        m.next = "SETTLE"
                    with m.Elif(writer.i.payload.last):
                        m.next = "DISCARD"
            with m.State("DISCARD"):
                m.d.comb += kernel.o.ready.eq(1)
                m.d.sync += flag(Fault.REPLY_TOO_LONG).eq(1)
                with m.If(kernel.o.valid & kernel.o.payload.last):
                    m.next = "SETTLE"
            with m.State("SETTLE"), m.If(writer.idle):
                m.d.comb += writer.start.eq(1)
                m.next = "REPORT"
            with m.State("REPORT"):
                m.d.comb += [
                    reporting.eq(1),
                    writer.i.valid.eq(1),
                    writer.i.payload.data.eq(select(position, split(summary, 8 * port_bytes))),
                    writer.i.payload.last.eq(final),
                ]
                with m.If(writer.i.ready & final):
                    m.next = "FINISH"
            with m.State("FINISH"), m.If(writer.idle):
                m.d.comb += control.finish.eq(1)
                m.next = "IDLE"
