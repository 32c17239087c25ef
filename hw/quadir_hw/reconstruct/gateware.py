"""The reconstruction kernel's gateware."""

from amaranth import Module, Mux
from amaranth.lib import wiring

from quadir_hw.frame import Core, Frame
from quadir_hw.gearbox import Gearbox, Repacker, gearbox
from quadir_hw.lookup.gateware import RowLookup
from quadir_hw.packet import Command, ErrorCode
from quadir_hw.pipeline import delayed
from quadir_hw.reconstruct.array import MultiplierArray
from quadir_hw.reconstruct.job import OUTPUT_BITS
from quadir_hw.reconstruct.params import ReconstructParams


class ReconstructCore(Core):
    """Looks up each row's latent coordinates, applies the basis, and packs rows with no gaps.

    A `RUN`'s arguments are the job's rank, columns and shift.
    """

    def __init__(self, params: ReconstructParams) -> None:
        self._params = params
        super().__init__(params.port_bits, arguments=3)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params = self._params
        lookup = RowLookup(params)
        lookup.attach(m, self)
        m.submodules.array = array = MultiplierArray(params)
        wiring.connect(m, lookup.o, array.i)

        rank, columns, shift = self.arguments
        m.d.comb += [
            array.start.eq(self.start),
            array.rank.eq(rank),
            array.columns.eq(columns),
            array.shift.eq(shift),
            array.basis.payload.eq(self.i.payload.data),
            array.basis.valid.eq(self.i.valid & lookup.full),
        ]
        too_large = (
            (rank > params.max_rank) | (columns > params.max_columns) | (shift > params.max_shift)
        )
        unfit = too_large | (array.rank == 0) | (array.columns == 0)
        with m.If(~self.load & delayed(m, unfit, name="unfit")):
            m.d.comb += self.error.eq(ErrorCode.BAD_ARGUMENT)

        beats: Gearbox
        widths = len(array.o.payload.values), params.port_bits
        if params.output_gearbox.uneven:
            beats = Repacker(*widths, unit_bits=OUTPUT_BITS, uneven=True)
            m.d.comb += beats.count.eq(array.o.payload.count)
        else:
            beats = gearbox(*widths)
        m.submodules.gearbox = beats
        wiring.connect(m, beats.o, wiring.flipped(self.o))
        finished = delayed(m, lookup.finished & array.idle, name="finished", reset=True)
        m.d.comb += [
            beats.i.payload.eq(array.o.payload.values),
            beats.i.valid.eq(array.o.valid),
            array.o.ready.eq(beats.i.ready),
            beats.flush.eq(finished),
            self.done.eq(Mux(self.load, array.full, finished & beats.empty)),
        ]
        return m


def build(params: ReconstructParams) -> Frame:
    return Frame(params, ReconstructCore(params), [Command.LOAD, Command.RUN])
