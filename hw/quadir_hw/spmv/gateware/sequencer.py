"""Reads the control words of a request, and labels every word with what it holds."""

from amaranth import Module, Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.words import CONTROL_FIELDS, Operation

_CONTROL = data.FlexibleLayout(
    64, {name: data.Field(field.bits, field.offset) for name, field in CONTROL_FIELDS.items()}
)


class Kind(enum.Enum, shape=3):  # type: ignore[call-arg]
    NOTHING = Operation.SKIP.value
    VECTOR = Operation.VECTOR.value
    TABLE = Operation.TABLE.value
    DIAGONALS = Operation.DIAGONALS.value
    MATRIX = 4
    CONTROL = 5
    FLUSH = 6


def step_signature(params: SpmvParams) -> wiring.Signature:
    """One clock's work: a word, the control word of its segment, and its place in the segment."""
    deepest = max(params.tile_columns, params.table_entries) // params.entries_per_word
    return wiring.Signature(
        {
            "kind": Out(Kind),
            "word": Out(params.word_bits),
            "control": Out(_CONTROL),
            "address": Out(range(deepest + 1)),
        }
    )


class Sequencer(wiring.Component):
    """Takes a word on every clock that has `room`, and gives one flush step once `ended`.

    `malformed` rises for a load that overruns its memory, a format that the unit lacks, or a
    segment that the request cuts short. Latency: 1 clock.
    """

    def __init__(self, params: SpmvParams) -> None:
        self._params = params
        super().__init__(
            {
                "i": In(stream.Signature(params.word_bits)),
                "room": In(1),
                "ended": In(1),
                "step": Out(step_signature(params)),
                "malformed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        params, step = self._params, self.step
        # `step.kind` and `in_segment` say when these hold anything.
        word = Signal(params.word_bits, reset_less=True)
        control = Signal(_CONTROL, reset_less=True)
        remaining = Signal.like(control.words, reset_less=True)
        in_segment = Signal()
        flushed = Signal()
        m.d.comb += [self.i.ready.eq(self.room), step.word.eq(word), step.control.eq(control)]
        m.d.sync += [word.eq(self.i.payload), step.kind.eq(Kind.NOTHING), flushed.eq(self.ended)]

        offered = _CONTROL(self.i.payload[: _CONTROL.size])
        with m.If(self.i.valid & self.room):
            with m.If(in_segment):
                m.d.sync += [
                    step.kind.eq(Kind.MATRIX),
                    step.address.eq(step.address + 1),
                    remaining.eq(remaining - 1),
                    in_segment.eq(remaining != 1),
                ]
                with m.If(control.operation < Operation.CSR):
                    m.d.sync += step.kind.eq(Kind(control.operation))
            with m.Else():
                m.d.sync += [
                    step.kind.eq(Kind.CONTROL),
                    step.address.eq(-1),
                    control.eq(offered),
                    remaining.eq(offered.words),
                    in_segment.eq(offered.words != 0),
                ]
        with m.If(self.ended & ~flushed):
            m.d.sync += step.kind.eq(Kind.FLUSH)

        built = [Operation[format.upper()] for format in params.formats]
        per_word = params.entries_per_word
        m.d.sync += self.malformed.eq(
            (step.kind == Kind.VECTOR) & (step.address >= params.tile_columns // per_word)
            | (step.kind == Kind.TABLE) & (step.address >= params.table_entries // per_word)
            | (step.kind == Kind.DIAGONALS) & (step.address != 0)
            | (step.kind == Kind.MATRIX) & ~control.operation.matches(*map(int, built))
            | (step.kind == Kind.FLUSH) & in_segment
        )
        return m
