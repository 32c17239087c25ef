"""The multiplier, and the running sums that give columns, row sums and output positions."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import delayed
from quadir_hw.spmv.gateware.lanes import delayed_lanes, drive
from quadir_hw.spmv.words import ENTRY_BITS, SUM_BITS


class Multiplier(wiring.Component):
    """Signed 32 by 32 bits, from four products that each fit any family's DSP block.

    Latency: 3 clocks. Throughput: one product per clock.
    """

    latency = 3

    def __init__(self) -> None:
        super().__init__({"a": In(ENTRY_BITS), "b": In(ENTRY_BITS), "product": Out(SUM_BITS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        half = ENTRY_BITS // 2
        (a_low, a_high), (b_low, b_high) = (
            (operand[:half], operand[half:].as_signed()) for operand in (self.a, self.b)
        )
        parts = [a_low * b_low, a_high * b_high, a_high * b_low, a_low * b_high]
        low, high, left, right = delayed_lanes(m, parts, name="part")
        outer = delayed(m, Cat(low, high), name="outer")
        inner = delayed(m, left + right, name="inner")
        total = Cat(outer[:half], outer[half:] + inner)[:SUM_BITS]
        m.d.comb += self.product.eq(delayed(m, total, name="total"))
        return m


class RunningSums(wiring.Component):
    """Each lane's sum of all terms so far, over lanes and then clocks, modulo `2**bits`.

    A set bit of `starts` begins a new sum at that lane. Unless `segmented`, only lane 0 has one.
    Latency: log2(lanes) + 1 clocks. Throughput: `lanes` terms per clock.
    """

    def __init__(self, lanes: int, bits: int, *, segmented: bool = False) -> None:
        self._bits = bits
        self.latency = lanes.bit_length()
        super().__init__(
            {
                "terms": In(bits).array(lanes),
                "starts": In(lanes if segmented else 1),
                "sums": Out(bits).array(lanes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = range(len(self.terms))
        segmented = len(self.starts) > 1
        sums, started = list(self.terms), self.starts

        def add(own: Value, earlier: Value, ignore_earlier: Value | None) -> Value:
            addend = earlier if ignore_earlier is None else Mux(ignore_earlier, 0, earlier)
            return (own + addend)[: self._bits]

        # Sklansky's network: the upper half of each group adds the total of its lower half.
        for level in range(self.latency - 1):
            flags = list(started)
            for lane in lanes:
                if lane >> level & 1:
                    earlier = (lane >> level << level) - 1
                    sums[lane] = add(
                        sums[lane], sums[earlier], started[lane] if segmented else None
                    )
                    if segmented:
                        flags[lane] = started[lane] | started[earlier]
            sums = delayed_lanes(m, sums, name=f"level{level}_sum")
            started = delayed(m, Cat(flags), name=f"level{level}_started")

        totals = [Signal(self._bits, name=f"total{lane}", reset_less=True) for lane in lanes]
        for lane in lanes:
            ignore_carry = started[lane if segmented else 0]
            m.d.sync += totals[lane].eq(add(sums[lane], totals[-1], ignore_carry))
        drive(m, self.sums, totals)
        return m
