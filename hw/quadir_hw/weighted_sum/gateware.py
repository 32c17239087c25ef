"""The weighted-sum kernel's gateware."""

from amaranth import Cat, Module, Mux
from amaranth.lib import wiring

from quadir_hw.frame import Core, Frame
from quadir_hw.gearbox import gearbox
from quadir_hw.lookup.gateware import RowLookup
from quadir_hw.packet import Command
from quadir_hw.pipeline import split
from quadir_hw.weighted_sum.params import WeightedSumParams


class WeightedSumCore(Core):
    """Sends each row's sums of lookups, sign-extended. It has no multiplier and cannot overflow."""

    def __init__(self, params: WeightedSumParams) -> None:
        self._params = params
        super().__init__(params.port_bits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params = self._params
        lookup = RowLookup(params)
        lookup.attach(m, self)

        extension = params.sum_bytes * 8 - params.sum_bits
        sums = Cat(
            Cat(total, total[-1].replicate(extension))
            for total in split(lookup.o.payload, params.sum_bits)
        )
        m.submodules.gearbox = beats = gearbox(len(sums), params.port_bits)
        wiring.connect(m, beats.o, wiring.flipped(self.o))
        m.d.comb += [
            beats.i.payload.eq(sums),
            beats.i.valid.eq(lookup.o.valid),
            lookup.o.ready.eq(beats.i.ready),
            beats.flush.eq(lookup.finished),
            self.done.eq(Mux(self.load, lookup.full, lookup.finished & beats.empty)),
        ]
        return m


def build(params: WeightedSumParams) -> Frame:
    return Frame(params, WeightedSumCore(params), [Command.LOAD, Command.RUN])
