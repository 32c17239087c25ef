"""The memory behind x and the value table."""

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from quadir_hw.pipeline import delayed
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.words import ENTRY_BITS
from quadir_hw.stream import ram


class Gather(wiring.Component):
    """On each clock, either stores a whole word or reads any entry for every lane.

    Each pair of lanes has its own copy in a dual-port RAM, so that reads never conflict.
    Latency: 2 clocks.
    """

    latency = 2

    def __init__(self, params: SpmvParams, entries: int) -> None:
        self._depth = entries // params.entries_per_word
        super().__init__(
            {
                "write": In(1),
                "address": In(range(self._depth)),
                "word": In(params.word_bits),
                "indexes": In(range(entries)).array(params.lanes),
                "entries": Out(ENTRY_BITS).array(params.lanes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for lane, (index, entry) in enumerate(zip(self.indexes, self.entries, strict=True)):
            place, address = index[: -len(self.address)], index[-len(self.address) :]
            if lane % 2 == 0:
                m.submodules[f"copy{lane // 2}"] = copy = ram(len(self.word), self._depth)
                writer = copy.write_port()
                m.d.comb += [
                    writer.en.eq(self.write),
                    writer.addr.eq(Mux(self.write, self.address, address)),
                    writer.data.eq(self.word),
                ]
                # Sharing one address lets synthesis put this read on the RAM's write port.
                address = writer.addr
            reader = copy.read_port()
            place = delayed(m, place, name=f"place{lane}")
            found = (reader.data >> Cat(Const(0, exact_log2(ENTRY_BITS)), place))[:ENTRY_BITS]
            m.d.comb += [reader.addr.eq(address), entry.eq(delayed(m, found, name=f"entry{lane}"))]
        return m
