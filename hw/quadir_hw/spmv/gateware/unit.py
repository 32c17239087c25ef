"""The whole SpMV unit: sequencer, datapath and output queue, inside the common frame."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from quadir_hw.frame import Core, Frame
from quadir_hw.gearbox import gearbox
from quadir_hw.packet import Command, ErrorCode
from quadir_hw.spmv.gateware.collector import LineQueue
from quadir_hw.spmv.gateware.datapath import Datapath
from quadir_hw.spmv.gateware.lanes import drive
from quadir_hw.spmv.gateware.sequencer import Sequencer
from quadir_hw.spmv.params import SpmvParams


def spmv_unit(params: SpmvParams) -> Frame:
    return Frame(params, SpmvCore(params), [Command.RUN])


class SpmvCore(Core):
    """Runs one product. Back-pressure reaches the sequencer and the queue, and nothing between."""

    def __init__(self, params: SpmvParams) -> None:
        self._params = params
        super().__init__(params.port_bits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params = self._params
        m.submodules.words = words = gearbox(params.port_bits, params.word_bits)
        m.submodules.sequencer = sequencer = Sequencer(params)
        m.submodules.datapath = datapath = Datapath(params)
        m.submodules.queue = queue = LineQueue(params)
        m.submodules.beats = beats = gearbox(len(queue.o.payload), params.port_bits)
        wiring.connect(m, words.o, sequencer.i)
        wiring.connect(m, sequencer.step, datapath.step)
        wiring.connect(m, queue.o, beats.i)
        wiring.connect(m, beats.o, wiring.flipped(self.o))
        drive(m, queue.sums, datapath.sums)

        flushed = Signal()
        m.d.sync += flushed.eq(flushed | datapath.flush)
        m.d.comb += [
            words.i.valid.eq(self.i.valid),
            words.i.payload.eq(self.i.payload.data),
            self.i.ready.eq(words.i.ready),
            sequencer.ended.eq(self.ended),
            sequencer.room.eq(queue.room),
            queue.valid.eq(datapath.valid),
            self.done.eq(flushed & queue.empty),
            self.error.eq(Mux(sequencer.malformed, ErrorCode.BAD_PAYLOAD, ErrorCode.OK)),
        ]
        return m
