"""The front end of both dense kernels: a payload of rows in, each row's sums of lookups out."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.frame import Core
from quadir_hw.gearbox import gearbox
from quadir_hw.lookup.memory import LoadedMemory
from quadir_hw.lookup.params import LookupParams
from quadir_hw.packet import WORD_BITS, ErrorCode
from quadir_hw.pipeline import accumulator, adder_tree, count_round, delayed, split, wire
from quadir_hw.stream import CreditQueue


class RowLookup(wiring.Component):
    """Holds the tables, and sums them for each row in a pipeline that never stalls.

    Each item on `o` is the signed sums of a group of rows, row by row; rows that the last group
    lacks are zero. `finished` rises 3 clocks after the last item is taken. `ragged` says that the
    payload was not whole rows. `tables` is the load, and `full` says that it is complete.
    """

    def __init__(self, params: LookupParams) -> None:
        self._params, self._shape = params, params.lookup
        shape = self._shape
        super().__init__(
            {
                "start": In(1),
                "payload_bytes": In(WORD_BITS),
                "i": In(stream.Signature(params.port_bits)),
                "ended": In(1),
                "o": Out(stream.Signature(shape.rows * shape.vectors * shape.sum_bits)),
                "finished": Out(1),
                "ragged": Out(1),
                "tables": In(stream.Signature(params.port_bits, always_ready=True)),
                "full": Out(1),
            }
        )

    def attach(self, m: Module, core: Core) -> None:
        """Add this to the module of `core`, and give it the payload of either command."""
        m.submodules.lookup = self
        m.d.comb += [
            self.start.eq(core.start),
            self.payload_bytes.eq(core.payload_bytes),
            self.ended.eq(core.ended),
            self.i.payload.eq(core.i.payload.data),
            self.i.valid.eq(core.i.valid & ~core.load),
            self.tables.payload.eq(core.i.payload.data),
            self.tables.valid.eq(core.i.valid & core.load),
            core.i.ready.eq(core.load | self.i.ready),
        ]
        misfit = delayed(m, core.payload_bytes != self._params.load_bytes, name="misfit")
        with m.If(Mux(core.load, misfit, self.ragged)):
            m.d.comb += core.error.eq(ErrorCode.WRONG_LENGTH)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._shape
        m.submodules.gearbox = slices = gearbox(self._params.port_bits, shape.step_bytes * 8)
        m.submodules.queue = queue = CreditQueue(
            len(self.o.payload), latency=shape.latency, interval=shape.steps
        )
        wiring.connect(m, wiring.flipped(self.i), slices.i)
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        # One less than the bytes to come. Once negative, its complement is the bytes overrun.
        remaining = Signal(signed(WORD_BITS + 1))
        exhausted, overrun = remaining[-1], ~remaining[: shape.step_bytes.bit_length()]
        taking = wire(m, slices.o.valid & slices.o.ready, name="taking")
        with m.If(self.start):
            m.d.sync += remaining.eq(self.payload_bytes - 1)
        with m.Elif(taking):
            m.d.sync += remaining.eq(remaining - shape.step_bytes)
        step, final_step = count_round(m, shape.steps, taking, name="step")
        m.d.comb += [
            slices.flush.eq(self.ended),
            slices.o.ready.eq(queue.room & ~exhausted),
            queue.reserve.eq(taking & final_step),
        ]
        whole_rows = (step == 0) & overrun.matches(*range(0, shape.step_bytes, shape.row_bytes))
        m.d.sync += [
            self.finished.eq(exhausted & queue.idle),
            self.ragged.eq(exhausted & ~whole_rows),
        ]

        lag = shape.latency - 1
        valid = delayed(m, taking, lag, name="valid", reset=True)
        first = Const(1) if shape.steps == 1 else delayed(m, step == 0, lag, name="first")
        totals = []
        for row, terms in enumerate(self._slice_sums(m, slices.o.payload, step)):
            if row:
                absent = exhausted & (overrun >= (shape.rows - row) * shape.row_bytes)
                absent = delayed(m, absent, lag - 1, name=f"absent_{row}")
                terms = [Mux(absent, 0, term) for term in terms]
            totals += [
                accumulator(m, term, valid, first, bits=shape.sum_bits, name=f"total_{row}_{k}")
                for k, term in enumerate(terms)
            ]
        m.d.comb += [
            queue.i.payload.eq(Cat(totals)),
            queue.i.valid.eq(delayed(m, queue.reserve, shape.latency, name="summed", reset=True)),
        ]
        return m

    def _slice_sums(self, m: Module, codes: Value, step: Value) -> list[list[Value]]:
        """For each row and vector, the sum of one slice's lookups."""
        shape = self._shape
        m.submodules.memory = memory = LoadedMemory(
            port_bits=self._params.port_bits,
            depth=shape.depth,
            words=shape.words,
            word_bits=shape.table_bits,
            words_per_address=shape.vectors,
            copies=shape.rows,
        )
        wiring.connect(m, wiring.flipped(self.tables), memory.i)
        m.d.comb += self.full.eq(memory.full)

        step = delayed(m, step, name="table")
        addresses = [address for row in memory.addresses for address in row]
        for k, window in enumerate(split(codes, shape.window_bits)):
            m.d.comb += addresses[k].eq(Cat(delayed(m, window, name=f"window_{k}"), step))
        return [
            [
                adder_tree(m, words[k :: shape.vectors], bits=shape.sum_bits, name=f"sum_{row}_{k}")
                for k in range(shape.vectors)
            ]
            for row, words in enumerate(memory.words)
        ]
