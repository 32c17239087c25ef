"""Any kernel behind standard AXI4-Stream ports."""

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.kernel import KernelParams


class AxiStreamShell(wiring.Component):
    """Requests arrive on `s_axis` and replies leave on `m_axis`. It adds no logic and no clocks.

    `aresetn` is synchronous and active low. Every byte of a beat is used, so there is no TKEEP.
    """

    def __init__(self, params: KernelParams) -> None:
        self._params = params
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                "s_axis_tdata": In(params.port_bits),
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "s_axis_tlast": In(1),
                "m_axis_tdata": Out(params.port_bits),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
                "m_axis_tlast": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.submodules.kernel = kernel = self._params.gateware()
        m.d.comb += [
            sync.clk.eq(self.aclk),
            sync.rst.eq(~self.aresetn),
            kernel.i.payload.data.eq(self.s_axis_tdata),
            kernel.i.payload.last.eq(self.s_axis_tlast),
            kernel.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(kernel.i.ready),
            self.m_axis_tdata.eq(kernel.o.payload.data),
            self.m_axis_tlast.eq(kernel.o.payload.last),
            self.m_axis_tvalid.eq(kernel.o.valid),
            kernel.o.ready.eq(self.m_axis_tready),
        ]
        return m
