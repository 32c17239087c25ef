"""Pieces of free-running pipelines, which nothing stalls and only valid flags need a reset in."""

from collections.abc import Sequence

from amaranth import Const, Module, Mux, Signal, Value, signed


def wire(m: Module, value: Value, *, name: str) -> Signal:
    """`value` as a signal. Amaranth builds an expression anew at each use, and a signal once."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def delayed(m: Module, value: Value, clocks: int = 1, *, name: str, reset: bool = False) -> Value:
    """`value` as it was `clocks` ago. Flags that mark data valid need `reset`; data does not."""
    for stage in range(clocks):
        register = Signal(value.shape(), name=f"{name}_{stage}", reset_less=not reset)
        m.d.sync += register.eq(value)
        value = register
    return value


def adder_tree(m: Module, terms: Sequence[Value], *, bits: int, name: str) -> Value:
    """The signed sum of `terms`, known to fit `bits`, after `ceil(log2(len(terms)))` clocks."""
    level = 0
    while len(terms) > 1:
        sums = [left + right for left, right in zip(terms[::2], terms[1::2], strict=False)]
        terms = [
            delayed(m, total[:bits].as_signed(), name=f"{name}_{level}_{index}")
            for index, total in enumerate([*sums, *terms[2 * len(sums) :]])
        ]
        level += 1
    return terms[0]


def count_until(m: Module, most: int, advance: Value, final: Value, *, name: str) -> Value:
    """A counter that returns to 0 after a step marked `final`, which comes within `most` steps."""
    if most == 1:
        return Const(0)
    position = Signal(range(most), name=name)
    with m.If(advance):
        m.d.sync += position.eq(Mux(final, 0, position + 1))
    return position


def count_round(
    m: Module, count: int, advance: Value, *, name: str = "position"
) -> tuple[Value, Value]:
    """A counter that goes from 0 to `count - 1` and round again, and a flag for its final value."""
    if count == 1:
        return Const(0), Const(1)
    final = Signal(name=f"{name}_is_final")
    position = count_until(m, count, advance, final, name=name)
    with m.If(advance):
        m.d.sync += final.eq(position == count - 2)
    return position, final


def select(index: Value, choices: Sequence[Value]) -> Value:
    """`choices[index]` as a tree of two-way multiplexers, with no multiplier for the offset."""
    if len(choices) == 1:
        return choices[0]
    bit = (len(choices) - 1).bit_length() - 1
    return Mux(index[bit], select(index, choices[1 << bit :]), select(index, choices[: 1 << bit]))


def split(value: Value, bits: int) -> list[Value]:
    """`value` in pieces of `bits`, lowest first."""
    return [value[start : start + bits] for start in range(0, len(value), bits)]


def accumulator(
    m: Module, term: Value, valid: Value, first: Value, *, bits: int, name: str
) -> Value:
    """The signed sum of the valid terms since the latest one marked `first`, a clock later."""
    total = Signal(signed(bits), name=name, reset_less=True)
    if isinstance(first, Const):
        m.d.sync += total.eq(term)
    else:
        with m.If(valid):
            m.d.sync += total.eq(Mux(first, 0, total) + term)
    return total
