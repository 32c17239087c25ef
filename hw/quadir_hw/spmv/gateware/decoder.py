"""The four format decoders. Each turns a word into gaps, values and row ends for every lane."""

from collections import defaultdict
from itertools import pairwise

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import delayed, select, split, wire
from quadir_hw.spmv.gateware.lanes import delayed_lanes, drive
from quadir_hw.spmv.gateware.sequencer import Kind, step_signature
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.words import COO_ROW_BITS, ENTRY_BITS, MARK_BITS, STEP_BITS, Operation


class Decoder(wiring.Component):
    """Unpacks one matrix word on every clock. Latency: 4 clocks.

    Lanes that are not `occupied` have no end and a gap of zero, except that a control word comes
    out with its starting column as the gap of lane 0.
    """

    latency = 4

    def __init__(self, params: SpmvParams) -> None:
        self._params = params
        super().__init__(
            {
                "step": In(step_signature(params)),
                "occupied": Out(params.lanes),
                "ends": Out(params.lanes),
                "gaps": Out(params.column_bits).array(params.lanes),
                "values": Out(ENTRY_BITS).array(params.lanes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, step = self._params, self.step
        lanes = range(params.lanes)

        # Clock 1 cuts the word into slots.
        last_lane = step.word[: params.lane_bits] if params.lanes > 1 else Const(0, 1)
        slots = self._cut(m, last_lane)
        counted_lanes = Cat(1, *(last_lane >= lane for lane in lanes[1:]))
        occupied = Mux(step.kind == Kind.MATRIX, counted_lanes, 0)
        occupied = delayed(m, occupied, name="filled", reset=True)

        # Clock 2 takes the row marks off, and clock 3 parts each gap from its value.
        ends = delayed(m, self._marked_ends(m, slots, occupied), 2, name="marked_ends")
        gaps, values = self._part(m, self._unmark(m, slots))

        # On clock 4, DIA and ELL count their rows out, and DIA looks its gaps up.
        if {"dia", "ell"} & set(params.formats):
            places = self._places_in_row(m, last_lane, occupied[0])
            last_slot = delayed(m, step.control.last_slot, 3, name="final_place")
            counted = Cat(place == last_slot[: len(place)] for place in places)
            ends = Mux(self._format_is(m, 3, "dia", "ell"), counted, ends)
            if "dia" in params.formats:
                is_dia, steps = self._format_is(m, 3, "dia"), self._diagonal_steps(m)
                gaps = [
                    Mux(is_dia, select(place, steps), gap)
                    for place, gap in zip(places, gaps, strict=True)
                ]
        occupied = delayed(m, occupied, 2, name="occupied", reset=True)
        column = Mux(step.kind == Kind.CONTROL, step.control.column[: params.column_bits], 0)
        column = delayed(m, column, 3, name="column")
        gaps = [Mux(occupied[lane], gaps[lane], 0 if lane else column) for lane in lanes]

        m.d.sync += [self.occupied.eq(occupied), self.ends.eq(ends & occupied)]
        drive(m, self.gaps, delayed_lanes(m, gaps, name="any_gap"))
        drive(m, self.values, delayed_lanes(m, values, name="late_value"))
        return m

    def _format_is(self, m: Module, clocks: int, *formats: str) -> Value:
        matches = self.step.control.operation.matches(
            *(Operation[f.upper()].value for f in formats)
        )
        return delayed(m, matches, clocks, name="_".join(["is", *formats]))

    def _cut(self, m: Module, last_lane: Value) -> list[Value]:
        """Widen each slot, by its sign if it ends in a value and by zeros if in a table index."""
        params, step = self._params, self.step
        slots = []
        for lane in range(params.lanes):
            last_lanes = defaultdict(list)
            for count in range(lane + 1, params.lanes + 1):
                last_lanes[params.slot_bits(count)].append(count - 1)
            slot = Signal(signed(max(last_lanes) + 1), name=f"slot{lane}", reset_less=True)
            with m.Switch(last_lane):
                for width, cases in last_lanes.items():
                    with m.Default() if width == min(last_lanes) else m.Case(*cases):
                        start = params.word_header_bits + lane * width
                        sign = step.word[start + width - 1] & ~step.control.tabled
                        m.d.sync += slot.eq(Cat(step.word[start : start + width], sign).as_signed())
            slots.append(slot)
        return slots

    def _marked_ends(self, m: Module, slots: list[Value], occupied: Value) -> Value:
        """CSR flags the end of a row. In COO a row ends where the next slot's row differs."""
        flags = Cat(slot[0] for slot in slots)
        if "coo" not in self._params.formats:
            return flags
        changes = Cat(a[:COO_ROW_BITS] != b[:COO_ROW_BITS] for a, b in pairwise(slots))
        return Mux(self._format_is(m, 1, "coo"), changes | ~(occupied >> 1), flags)

    def _unmark(self, m: Module, slots: list[Value]) -> list[Value]:
        first, *others = self._params.formats
        unmarked = [slot.shift_right(MARK_BITS[first]) for slot in slots]
        for bits in sorted({MARK_BITS[format] for format in others} - {MARK_BITS[first]}):
            chosen = self._format_is(m, 1, *(f for f in others if MARK_BITS[f] == bits))
            unmarked = [
                Mux(chosen, slot.shift_right(bits), otherwise)
                for slot, otherwise in zip(slots, unmarked, strict=True)
            ]
        return delayed_lanes(m, unmarked, name="unmarked")

    def _part(self, m: Module, slots: list[Value]) -> tuple[list[Value], list[Value]]:
        """The low `gap_bits` of a slot are a signed gap, and the rest is its value."""
        params = self._params
        gap_bits = self.step.word[params.lane_bits : params.word_header_bits]
        gap_bits = delayed(m, gap_bits, name="gap_bits")
        mask = Cat(gap_bits > bit for bit in range(params.column_bits))
        mask = delayed(m, mask, name="gap_mask")
        sign = wire(m, mask & ~(mask >> 1), name="gap_sign")
        lows = [slot[: len(mask)] for slot in slots]
        gaps = [Mux((low & sign).any(), low | ~mask, low & mask) for low in lows]
        shift = delayed(m, gap_bits, name="value_shift")
        values = [(slot >> shift)[:ENTRY_BITS].as_signed() for slot in slots]
        return delayed_lanes(m, gaps, name="gap"), delayed_lanes(m, values, name="value")

    def _places_in_row(self, m: Module, last_lane: Value, is_matrix: Value) -> list[Value]:
        """Each lane's place in its row, `(first + lane) % width`, after 3 clocks.

        `lane % width` is a small table, which leaves one conditional subtraction for each lane.
        """
        params = self._params
        last_slot = self.step.control.last_slot[: params.column_bits]
        remainders = [
            Signal(range(lane + 2), name=f"remainder{lane}", reset_less=True)
            for lane in range(params.lanes + 1)
        ]
        with m.Switch(last_slot):
            for width in range(1, params.lanes + 1):
                with m.Case(width - 1):
                    m.d.sync += [each.eq(lane % width) for lane, each in enumerate(remainders)]
            with m.Default():
                m.d.sync += [each.eq(lane) for lane, each in enumerate(remainders)]
        advance = select(delayed(m, last_lane, name="last_lane"), remainders[1:])
        distances = delayed_lanes(m, [*remainders[:-1], advance], name="distance")

        first = Signal(params.column_bits)
        past_end = Signal(signed(params.column_bits + 1))  # first - width
        m.d.comb += past_end.eq(first + Cat(~delayed(m, last_slot, 2, name="last_slot"), 1))
        wrapped = [wire(m, past_end + distance, name="wrapped") for distance in distances]
        *places, following = (
            Mux(over[-1], first + distance, over)[: len(first)]
            for over, distance in zip(wrapped, distances, strict=True)
        )
        with m.If(delayed(m, is_matrix, name="advances", reset=True)):
            m.d.sync += first.eq(following)
        return delayed_lanes(m, places, name="place")

    def _diagonal_steps(self, m: Module) -> list[Value]:
        steps = Signal(self._params.word_bits, reset_less=True)
        word = delayed(m, self.step.word, 3, name="word")
        with m.If(delayed(m, self.step.kind == Kind.DIAGONALS, 3, name="loads_steps")):
            m.d.sync += steps.eq(word)
        return [step[: self._params.column_bits] for step in split(steps, STEP_BITS)]
