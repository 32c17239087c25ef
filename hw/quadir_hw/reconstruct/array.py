"""The multiplier array that applies the basis to latent coordinates."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.lookup.memory import LoadedMemory
from quadir_hw.packet import ceil_div
from quadir_hw.pipeline import accumulator, adder_tree, count_until, delayed, select, split
from quadir_hw.reconstruct.job import OUTPUT_BITS
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.stream import CreditQueue


class MultiplierArray(wiring.Component):
    """For each latent vector on `i`, gives `(latent @ basis) >> shift` a few columns at a time.

    Each clock multiplies `fold.depth` coordinates into `fold.lanes` columns, with one line of the
    basis memory. Coordinates are the inner loop. `rank`, `columns` and `shift` hold from `start`.
    The first `count` of a row's `values` are columns; the rest lie past the end of the row.
    `idle` rises 2 clocks after the last item is taken. `basis` is the load; `full` ends it.
    """

    def __init__(self, params: ReconstructParams) -> None:
        self._params, self._fold = params, params.fold
        lanes, _, rows = self._fold
        columns = data.StructLayout(
            {"values": rows * lanes * OUTPUT_BITS, "count": range(lanes + 1)}
        )
        super().__init__(
            {
                "start": In(1),
                "rank": In(range(params.max_rank + 1)),
                "columns": In(range(params.max_columns + 1)),
                "shift": In(max(params.max_shift.bit_length(), 1)),
                "i": In(stream.Signature(rows * params.max_rank * params.latent_bits)),
                "o": Out(stream.Signature(columns)),
                "idle": Out(1),
                "basis": In(stream.Signature(params.port_bits, always_ready=True)),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, (lanes, depth, _) = self._params, self._fold
        latency = params.array_latency
        m.submodules.queue = queue = CreditQueue(self.o.payload.shape(), latency=latency)
        wiring.connect(m, queue.o, wiring.flipped(self.o))

        stepping = self.i.valid & queue.room
        ends_sum, _ = self._count_down(m, self.rank, depth, stepping, name="coordinates")
        ends_row, count = self._count_down(
            m, self.columns, lanes, stepping & ends_sum, name="columns"
        )
        parts = ceil_div(params.max_rank, depth)
        line = count_until(m, params.basis_depth, stepping, ends_sum & ends_row, name="line")
        part = count_until(m, parts, stepping, ends_sum, name="part")
        m.d.comb += [
            self.i.ready.eq(queue.room & ends_sum & ends_row),
            self.idle.eq(queue.idle),
            queue.reserve.eq(stepping & ends_sum),
        ]

        valid = delayed(m, stepping, latency - 2, name="valid", reset=True)
        first = Const(1) if parts == 1 else delayed(m, part == 0, latency - 2, name="first")
        values = []
        for lane, term in enumerate(self._dot_products(m, line, part)):
            total = accumulator(m, term, valid, first, bits=params.sum_bits, name=f"total_{lane}")
            value = Signal(OUTPUT_BITS, name=f"value_{lane}", reset_less=True)
            m.d.sync += value.eq(total >> self.shift)
            values.append(value)
        m.d.comb += [
            queue.i.payload.values.eq(Cat(values)),
            queue.i.payload.count.eq(delayed(m, count, latency, name="count")),
            queue.i.valid.eq(delayed(m, queue.reserve, latency, name="summed", reset=True)),
        ]
        return m

    def _count_down(
        self, m: Module, total: Value, stride: int, advance: Value, *, name: str
    ) -> tuple[Value, Value]:
        """Go through `total` in strides, repeatedly: whether this one is the last, and its size."""
        # One less than what follows this stride, so that the sign marks the last.
        following = Signal(signed(len(total) + 1), name=f"{name}_following", reset_less=True)
        final = following[-1]
        with m.If(self.start | advance):
            m.d.sync += following.eq(Mux(self.start | final, total - 1, following) - stride)
        size = Mux(final, following + stride + 1, stride)[: stride.bit_length()]
        return final, size

    def _dot_products(self, m: Module, line: Value, part: Value) -> list[Value]:
        """For each row and lane, one part of the latent vector times one line of the basis."""
        params, (lanes, depth, _) = self._params, self._fold
        m.submodules.memory = memory = LoadedMemory(
            port_bits=params.port_bits,
            depth=params.basis_depth,
            words=params.basis_words,
            word_bits=params.basis_bits,
            words_per_address=params.basis_words,
        )
        wiring.connect(m, wiring.flipped(self.basis), memory.i)
        m.d.comb += [self.full.eq(memory.full), memory.addresses[0][0].eq(line)]

        sums = []
        for row, vector in enumerate(split(self.i.payload, params.max_rank * params.latent_bits)):
            # Past the rank, a slot picks some other coordinate, and the basis there is zero.
            latent = split(vector, params.latent_bits)
            factors = [
                delayed(m, select(part, latent[k::depth]), memory.LATENCY, name=f"factor_{row}_{k}")
                for k in range(depth)
            ]
            for lane in range(lanes):
                name, words = f"{row}_{lane}", memory.words[0][lane * depth :]
                products = [
                    delayed(m, factor.as_signed() * words[k], name=f"product_{name}_{k}")
                    for k, factor in enumerate(factors)
                ]
                sums.append(adder_tree(m, products, bits=params.sum_bits, name=f"sum_{name}"))
        return sums
