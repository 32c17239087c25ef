"""Helpers for values that come one to a lane."""

from collections.abc import Sequence

from amaranth import Module, Value

from quadir_hw.pipeline import delayed


def delayed_lanes(m: Module, values: Sequence[Value], clocks: int = 1, *, name: str) -> list[Value]:
    return [delayed(m, value, clocks, name=f"{name}{lane}") for lane, value in enumerate(values)]


def drive(m: Module, targets: Sequence[Value], values: Sequence[Value]) -> None:
    m.d.comb += [target.eq(value) for target, value in zip(targets, values, strict=True)]
