"""The back end that all formats share: gather, multiply, and sum by row."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import delayed, wire
from quadir_hw.spmv.gateware.arithmetic import Multiplier, RunningSums
from quadir_hw.spmv.gateware.collector import Router
from quadir_hw.spmv.gateware.decoder import Decoder
from quadir_hw.spmv.gateware.gather import Gather
from quadir_hw.spmv.gateware.lanes import delayed_lanes, drive
from quadir_hw.spmv.gateware.sequencer import Kind, step_signature
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.words import SUM_BITS


class Datapath(wiring.Component):
    """Takes a word on every clock and gives each finished sum in its lane of the current line.

    Loads travel down the same pipeline as matrix words, so neither waits for the other. A flush
    ends a row in every lane, which completes the line. Sums are exact modulo `2**64`.
    Latency: `params.datapath_latency` clocks.
    """

    def __init__(self, params: SpmvParams) -> None:
        self._params = params
        super().__init__(
            {
                "step": In(step_signature(params)),
                "valid": Out(params.lanes),
                "sums": Out(SUM_BITS).array(params.lanes),
                "flush": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, step = self._params, self.step
        m.submodules.decoder = decoder = Decoder(params)
        wiring.connect(m, wiring.flipped(step), decoder.step)

        m.submodules.columns = columns = RunningSums(params.lanes, params.column_bits)
        drive(m, columns.terms, decoder.gaps)
        m.d.comb += columns.starts.eq(self._step_was(m, Kind.CONTROL, decoder.latency))

        clock = decoder.latency + columns.latency
        values = delayed_lanes(m, decoder.values, columns.latency, name="index")
        word = delayed(m, step.word, clock, name="word")
        address = delayed(m, step.address, clock, name="address")
        m.submodules.vector = vector = Gather(params, params.tile_columns)
        m.submodules.table = table = Gather(params, params.table_entries)
        for memory, kind in ((vector, Kind.VECTOR), (table, Kind.TABLE)):
            write = self._step_was(m, kind, clock)
            drive(m, [memory.write, memory.address, memory.word], [write, address, word])
        drive(m, vector.indexes, columns.sums)
        drive(m, table.indexes, values)

        clock += Gather.latency
        tabled = delayed(m, step.control.tabled, clock, name="tabled")
        occupied = delayed(m, decoder.occupied, clock - decoder.latency, name="occupied")
        products = []
        for lane, direct in enumerate(delayed_lanes(m, values, Gather.latency, name="direct")):
            value = Mux(occupied[lane], Mux(tabled, table.entries[lane], direct), 0)
            value = wire(m, value, name=f"value{lane}")
            # DIA's padding can point at entries never loaded, which a simulator holds undefined.
            operands = [value, Mux(value.any(), vector.entries[lane], 0)]
            m.submodules[f"multiplier{lane}"] = multiplier = Multiplier()
            drive(
                m, [multiplier.a, multiplier.b], delayed_lanes(m, operands, name=f"operand{lane}_")
            )
            products.append(multiplier.product)

        clock += 1 + Multiplier.latency
        flush = self._step_was(m, Kind.FLUSH, clock)
        ends = delayed(m, decoder.ends, clock - decoder.latency, name="ends", reset=True)
        ends = wire(m, ends | flush.replicate(params.lanes), name="ends")
        self._sum_rows(m, products, ends, self._step_was(m, Kind.MATRIX, clock), flush)
        return m

    def _step_was(self, m: Module, kind: Any, clocks: int) -> Value:
        return delayed(m, self.step.kind == kind, clocks, name=kind.name.lower(), reset=True)

    def _sum_rows(
        self, m: Module, products: list[Value], ends: Value, is_matrix: Value, flush: Value
    ) -> None:
        params = self._params
        # Starting at 1 shuts out what an abandoned request left in the registers with no reset.
        new_row = Signal(init=1)
        new_request = Signal(init=1)
        with m.If(is_matrix):
            m.d.sync += [new_row.eq(ends[-1]), new_request.eq(0)]

        m.submodules.rows = rows = RunningSums(params.lanes, SUM_BITS, segmented=True)
        drive(m, rows.terms, products)
        m.d.comb += rows.starts.eq(Cat(new_row, ends[:-1]))
        sums, valid = rows.sums, delayed(m, ends, rows.latency, name="late_ends", reset=True)

        if params.lanes > 1:
            m.submodules.counts = counts = RunningSums(params.lanes, params.lane_bits)
            drive(m, counts.terms, list(ends))
            m.submodules.router = router = Router(params.lanes)
            drive(m, router.sums, sums)
            drive(m, router.places, [count - 1 for count in counts.sums])
            m.d.comb += [counts.starts.eq(new_request), router.valid.eq(valid)]
            sums, valid = router.routed_sums, router.routed_valid

        flush = delayed(m, flush, rows.latency + params.lane_bits, name="late_flush", reset=True)
        drive(m, [*self.sums, self.valid, self.flush], [*sums, valid, flush])
