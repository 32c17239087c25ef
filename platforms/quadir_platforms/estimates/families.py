"""What each kind of part costs on each family of chips."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from quadir_hw.packet import ceil_div
from quadir_platforms.estimates.parts import Parts, Ram
from quadir_platforms.yosys import RESOURCES


class Tile(NamedTuple):
    """One shape of a family's RAM. Synthesis picks the shape whose tiles `cost` least in all."""

    resource: str
    amount: float
    bits: int
    depth: int
    cost: float
    dual_port: bool = False


@dataclass(frozen=True)
class Fabric:
    """`luts` gives the LUTs for each one-bit piece of logic; `benchmarks/estimates.py` checks them.

    A DSP takes operands of `dsp_bits`, in `dsp_share` of a block, and may hold the registers
    and the adder around it. With `shift_registers`, a chain of flip-flops becomes one LUT. A family
    that is not `calibrated` borrows the figures of a similar one.
    """

    luts: Mapping[str, float]
    tiles: tuple[Tile, ...]
    dsp_bits: tuple[int, int] = (18, 18)
    dsp_share: float = 1
    dsp_registers: bool = False
    shift_registers: bool = False
    least_block_share: float = 0
    calibrated: bool = True

    def price(self, parts: Parts) -> dict[str, int]:
        parts = replace(parts, logic=parts.logic.copy())
        used = dict.fromkeys(RESOURCES, 0.0)
        for ram, count in parts.rams.items():
            tile = min(self.tiles, key=lambda tile: self._cost(ram, tile))
            stacked = ceil_div(ram.depth, tile.depth)
            reads = count * (1 + ram.dual_port)
            used[tile.resource] += count * tile.amount * _tiles(ram, tile)
            parts.selector(stacked, reads * ram.bits)
            parts.add(reads * ram.bits * (tile.resource == "luts"))
        for operands, count in parts.multipliers.items():
            pieces = math.prod(map(_pieces, sorted(operands, reverse=True), self.dsp_bits))
            used["dsps"] += count * pieces * self.dsp_share
            joins = count * (pieces - 1)
            if not self.dsp_registers:
                parts.add(count * sum(operands), adder=joins * max(operands))
            elif pieces == 1:
                parts.add(-parts.first_sum_flip_flops, adder=-parts.first_sum_adder_bits)
            else:
                # The DSPs' adders join the pieces in pairs, and the low bits pass them by.
                outside = count * (pieces // 2 - 1)
                parts.add(joins * (self.dsp_bits[1] - 1), adder=outside * max(operands))
        for length, count in parts.chains.items():
            if self.shift_registers:
                used["luts"] += count
            else:
                used["flip_flops"] += count * length
        used["flip_flops"] += parts.flip_flops - parts.operand_flip_flops * self.dsp_registers
        used["luts"] += sum(self.luts[kind] * count for kind, count in parts.logic.items())
        return {resource: math.ceil(amount) for resource, amount in used.items()}

    def _cost(self, ram: Ram, tile: Tile) -> float:
        if tile.resource != "luts" and self.least_block_share:
            filled = ram.bits * ram.depth / (_tiles(ram, tile) * tile.bits * tile.depth)
            if filled < self.least_block_share:
                return math.inf
        multiplexers = (ceil_div(ram.depth, tile.depth) - 1) * ram.bits * (1 + ram.dual_port)
        return tile.cost * _tiles(ram, tile) + multiplexers / 2


def _tiles(ram: Ram, tile: Tile) -> int:
    copies = 1 + (ram.dual_port and not tile.dual_port)
    return copies * ceil_div(ram.bits, tile.bits) * ceil_div(ram.depth, tile.depth)


def _pieces(bits: int, dsp_bits: int) -> int:
    """Each piece of a signed operand but the top one gives a bit to its sign."""
    return max(1, ceil_div(bits - 1, dsp_bits - 1))


def _blocks(widths: tuple[int, ...], least_depth: int, dual_port_bits: int) -> tuple[Tile, ...]:
    """A block RAM, whose depth doubles from each width to the next."""
    return tuple(
        Tile("block_rams", 1, bits, least_depth << index, 128, bits <= dual_port_bits)
        for index, bits in enumerate(widths)
    )


_BLOCKS_18K = _blocks((36, 18, 9, 4, 2, 1), 512, 18)
_MLAB = Tile("luts", 1, 1, 32, 128)
# The LUTs for each kind of logic with 4-input LUTs, Intel's ALUTs and Xilinx's 6-input LUTs.
_LOGIC = {
    "frame": (370, 370, 220),
    "port": (2.1, 2.3, 2.3),
    "adder": (1, 1, 1),
    "gate": (1, 1, 1),
    "selector": (0.86, 0.42, 0.41),
    "shifter": (0.84, 0.57, 0.62),
    "merger": (1.5, 1.1, 1.2),
    "array": (100, 140, 100),
    "sequencer": (310, 230, 210),
    "decoder": (5.2, 4.3, 4.1),
    "lane": (120, 100, 100),
    "router": (1, 1, 1),
}
_LUT4, _ALUT, _LUT6 = ({kind: luts[k] for kind, luts in _LOGIC.items()} for k in range(3))

_ECP5 = Fabric(_LUT4, (*_BLOCKS_18K, Tile("luts", 6, 4, 16, 4)))
_XC7 = Fabric(
    _LUT6,
    (*_BLOCKS_18K, Tile("luts", 4, 6, 32, 8), Tile("luts", 4, 3, 64, 8)),
    dsp_bits=(25, 18),
    dsp_registers=True,
    shift_registers=True,
)
_XCUP_TILES = (
    *_BLOCKS_18K,
    *(Tile("luts", 8, 14, 32, 16), Tile("luts", 8, 7, 64, 16)),
    Tile("ultra_rams", 1, 72, 4096, 1024, dual_port=True),
)
_CYCLONE_V = Fabric(
    _ALUT, (*_blocks((40, 20, 10, 5, 2, 1), 256, 0), _MLAB), dsp_share=0.5, least_block_share=0.05
)
_LARGE_INTEL = replace(
    _CYCLONE_V, tiles=(*_blocks((40, 20, 10, 5, 2, 1), 512, 20), _MLAB), calibrated=False
)
_SMALL_INTEL = Fabric(_LUT4, _blocks((36, 18, 9, 4, 2, 1), 256, 18), calibrated=False)

FABRICS = {
    "xc7": _XC7,
    "xcup": replace(_XC7, tiles=_XCUP_TILES, dsp_bits=(27, 18), dsp_registers=False),
    "ecp5": _ECP5,
    "cyclonev": _CYCLONE_V,
    **dict.fromkeys(("arria10", "stratixv", "stratix10"), _LARGE_INTEL),
    **dict.fromkeys(("max10", "cycloneive"), _SMALL_INTEL),
    "xc6s": replace(_XC7, dsp_bits=(18, 18), calibrated=False),
    "ice40": Fabric(_LUT4, _blocks((16, 8, 4, 2), 256, 0), dsp_bits=(16, 16), calibrated=False),
}
