"""The registers through which XRT starts a kernel: the `ap_ctrl_hs` protocol."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import split
from quadir_hw.shells.card import ARGUMENTS, Fault
from quadir_hw.shells.vitis import axi
from quadir_hw.shells.vitis.registers import FAULTS_OFFSET, Register

ARGUMENT_LAYOUT = data.StructLayout({argument.name: 8 * argument.size for argument in ARGUMENTS})


class Control(wiring.Component):
    """`start` is high from the host's write until `finish`, which must last one clock.

    Writes to offsets with no register are accepted, and such offsets read as zero.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "bus": In(axi.lite()),
                "interrupt": Out(1),
                "arguments": Out(ARGUMENT_LAYOUT),
                "start": Out(1),
                "finish": In(1),
                "faults": In(len(Fault)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus = self.bus
        done, global_enable, enables, status = Signal(), Signal(), Signal(2), Signal(2)
        words = {
            argument.offset + 4 * index: word
            for argument in ARGUMENTS
            for index, word in enumerate(split(self.arguments[argument.name], 32))
        }
        readable: dict[int, Value] = {
            # Idle falls with the write that starts: some runtimes take idle to mean done.
            Register.CTRL: Cat(self.start, done, ~self.start, done),
            Register.GIER: global_enable,
            Register.IP_IER: enables,
            Register.IP_ISR: status,
            FAULTS_OFFSET: self.faults,
            **words,
        }

        m.d.comb += bus.ARREADY.eq(~bus.RVALID)
        with m.If(bus.RREADY):
            m.d.sync += bus.RVALID.eq(0)
        with m.If(bus.ARVALID & bus.ARREADY):
            m.d.sync += [bus.RVALID.eq(1), bus.RDATA.eq(0)]
            for offset, value in readable.items():
                with m.If(bus.ARADDR[2:] == offset // 4):
                    m.d.sync += bus.RDATA.eq(value)
            with m.If(bus.ARADDR[2:] == Register.CTRL // 4):
                m.d.sync += done.eq(0)

        address = self._accept_writes(m)

        def written(offset: int, byte: int = 0) -> Value:
            return bus.WVALID & bus.WREADY & bus.WSTRB[byte] & (address == offset // 4)

        for offset, word in words.items():
            for byte, (held, new) in enumerate(
                zip(split(word, 8), split(bus.WDATA, 8), strict=True)
            ):
                with m.If(written(offset, byte)):
                    m.d.sync += held.eq(new)
        with m.If(written(Register.GIER)):
            m.d.sync += global_enable.eq(bus.WDATA[0])
        with m.If(written(Register.IP_IER)):
            m.d.sync += enables.eq(bus.WDATA[:2])
        toggled = status ^ Mux(written(Register.IP_ISR), bus.WDATA[:2], 0)
        m.d.sync += [
            status.eq(toggled | Mux(self.finish, enables, 0)),
            self.interrupt.eq(global_enable & status.any()),
        ]
        with m.If(self.finish):
            m.d.sync += [self.start.eq(0), done.eq(1)]
        with m.If(written(Register.CTRL) & bus.WDATA[0]):
            m.d.sync += self.start.eq(1)
        return m

    def _accept_writes(self, m: Module) -> Value:
        """Take an address, then its data, then answer. Returns the address, in words."""
        bus, address = self.bus, Signal(axi.CONTROL_ADDRESS_BITS - 2)
        m.d.comb += bus.AWREADY.eq(~bus.WREADY & ~bus.BVALID)
        with m.If(bus.AWVALID & bus.AWREADY):
            m.d.sync += [address.eq(bus.AWADDR[2:]), bus.WREADY.eq(1)]
        with m.If(bus.WVALID & bus.WREADY):
            m.d.sync += [bus.WREADY.eq(0), bus.BVALID.eq(1)]
        with m.If(bus.BVALID & bus.BREADY):
            m.d.sync += bus.BVALID.eq(0)
        return address
