"""On-chip memory that a `LOAD` request fills at a full beat per clock."""

from math import gcd

from amaranth import Cat, Module, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.packet import WORD_BITS, ceil_div
from quadir_hw.pipeline import count_round, delayed, split
from quadir_hw.stream import ram


class LoadedMemory(wiring.Component):
    """`depth` lines of `words` signed words, in `copies` that are read separately.

    Each run of `words_per_address` words is read from a line of its own choosing, and comes out
    2 clocks after its address. `i` takes the beats of `packets.memory_image` and ignores any more;
    `full` then rises. A reset lowers `full` and keeps the contents.
    """

    LATENCY = 2

    def __init__(
        self,
        *,
        port_bits: int,
        depth: int,
        words: int,
        word_bits: int,
        words_per_address: int,
        copies: int = 1,
    ) -> None:
        self._depth, self._word_bits = depth, word_bits
        self._words_per_address = words_per_address
        super().__init__(
            {
                "i": In(stream.Signature(port_bits, always_ready=True)),
                "full": Out(1),
                "addresses": In(range(max(depth, 2))).array(copies, words // words_per_address),
                "words": Out(signed(word_bits)).array(copies, words),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat_words = [
            delayed(m, word[: self._word_bits], name=f"loaded_{k}")
            for k, word in enumerate(split(self.i.payload, WORD_BITS))
        ]
        strips = ceil_div(len(self.words[0]), len(beat_words))
        taking = self.i.valid & ~self.full
        line, final_line = count_round(m, self._depth, taking, name="line")
        strip, final_strip = count_round(m, strips, taking & final_line, name="strip")
        with m.If(taking & final_line & final_strip):
            m.d.sync += self.full.eq(1)
        written_line = delayed(m, line, name="written_line")
        writing = [
            delayed(m, taking & (strip == k), name=f"writing_{k}", reset=True)
            for k in range(strips)
        ]

        # Words that are always written together and read together share one RAM.
        bank_words = gcd(self._words_per_address, len(beat_words))
        for copy, (addresses, words) in enumerate(zip(self.addresses, self.words, strict=True)):
            for first in range(0, len(words), bank_words):
                name = f"bank_{copy}_{first}"
                m.submodules[name] = bank = ram(bank_words * self._word_bits, self._depth)
                write, read = bank.write_port(), bank.read_port()
                own_strip, lane = divmod(first, len(beat_words))
                line_read = delayed(m, read.data, name=f"{name}_read")
                m.d.comb += [
                    write.en.eq(writing[own_strip]),
                    write.addr.eq(written_line),
                    write.data.eq(Cat(beat_words[lane : lane + bank_words])),
                    read.addr.eq(addresses[first // self._words_per_address]),
                    Cat(words[first : first + bank_words]).eq(line_read),
                ]
        return m
