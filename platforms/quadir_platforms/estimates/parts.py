"""Counts of the parts that gateware is made of, and those of the blocks that kernels share."""

from collections import Counter
from dataclasses import dataclass, field
from math import gcd
from typing import NamedTuple

from quadir_hw.packet import ceil_div
from quadir_hw.timing import GearboxTiming


class Ram(NamedTuple):
    bits: int
    depth: int
    dual_port: bool = False  # two reads, of which one shares the write's address


@dataclass
class Parts:
    """`logic` counts one-bit pieces by kind, as `Fabric.luts` names them.

    `chains` counts runs of flip-flops with no logic between them, by length.
    """

    logic: Counter[str] = field(default_factory=Counter)
    flip_flops: int = 0
    # Of those counted, the ones that a DSP may hold: before a multiplier, and in the adder after.
    operand_flip_flops: int = 0
    first_sum_flip_flops: int = 0
    first_sum_adder_bits: int = 0
    chains: Counter[int] = field(default_factory=Counter)
    rams: Counter[Ram] = field(default_factory=Counter)
    multipliers: Counter[tuple[int, int]] = field(default_factory=Counter)

    def add(self, flip_flops: int = 0, **logic: int) -> None:
        self.flip_flops += flip_flops
        self.logic.update(logic)

    def adder_trees(self, count: int, terms: int, term_bits: int, most_bits: int) -> None:
        while terms > 1:
            pairs, odd = divmod(terms, 2)
            terms, term_bits = pairs + odd, min(term_bits + 1, most_bits)
            self.add(count * terms * term_bits, adder=count * pairs * term_bits)

    def accumulators(self, count: int, bits: int, *, adding: bool) -> None:
        self.add(count * bits, adder=count * bits * adding, gate=count * bits * adding)

    def selector(self, choices: int, bits: int) -> None:
        self.add(selector=(choices - 1) * bits)

    def queue(self, bits: int, depth: int) -> None:
        self.rams[Ram(bits, depth)] += 1
        self.add(3 * depth.bit_length(), adder=3 * depth.bit_length())

    def gearbox(
        self, in_bits: int, out_bits: int, *, uneven_unit: int = 0, live: float = 1
    ) -> None:
        """Only the share `live` of the bits differ; the rest repeat a sign."""
        if not uneven_unit and in_bits % out_bits == 0:
            self.selector(in_bits // out_bits, round(live * out_bits))
        elif not uneven_unit and out_bits % in_bits == 0:
            self.add(round(live * (out_bits - in_bits)), gate=round(live * in_bits))
        else:
            unit = uneven_unit or gcd(in_bits, out_bits)
            taken, given = in_bits // unit, out_bits // unit
            fullest = GearboxTiming(taken, given, bool(uneven_unit)).fullest_ready
            capacity, levels = fullest + taken, fullest.bit_length()
            shifted = sum(min(capacity, taken + (2 << level) - 1) for level in range(levels))
            bits = round(live * unit)
            self.add(bits * capacity, shifter=bits * shifted, merger=bits * capacity)

    def loaded_memory(
        self, port_words: int, word: Ram, words: int, words_per_address: int, copies: int = 1
    ) -> None:
        """The tables of `words` words side by side, with the registers around them."""
        bank_words = gcd(words_per_address, port_words)
        self.rams[Ram(bank_words * word.bits, word.depth)] += copies * words // bank_words
        strips = ceil_div(words, port_words)
        registers = (copies * words + min(words, port_words)) * word.bits
        self.add(registers + 2 * word.depth.bit_length() + strips, gate=strips)
