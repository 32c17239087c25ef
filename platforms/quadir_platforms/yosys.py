"""How Yosys synthesises for each family of chips, and what each of its cells uses."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

RESOURCES = ("luts", "flip_flops", "dsps", "block_rams", "ultra_rams")

Costs = dict[str, tuple[str, float]]


@dataclass(frozen=True)
class Family:
    """A synthesis command, a folder of cell models, and what each kind of cell uses."""

    command: str
    models: str
    costs: Costs

    def resources(self, cells: Mapping[str, int]) -> dict[str, int]:
        """The `RESOURCES` that these numbers of each type of cell use."""
        used = dict.fromkeys(RESOURCES, 0.0)
        for pattern, (resource, each) in self.costs.items():
            used[resource] += each * sum(n for c, n in cells.items() if re.fullmatch(pattern, c))
        return {resource: math.ceil(amount) for resource, amount in used.items()}


_XILINX_COSTS: Costs = {
    r"LUT[1-6]|INV|SRL16E|SRLC32E|RAM(32|64)X1S": ("luts", 1),
    r"RAM(32|64)X1D|RAM128X1S": ("luts", 2),
    r"RAM(32|64)M|RAM128X1D|RAM256X1S": ("luts", 4),
    r"RAM32M16|RAM64M8|RAM256X1D|RAM512X1S|RAM32X16DR8|RAM64X8SW": ("luts", 8),
    r"FD[RSCP]E(_1)?": ("flip_flops", 1),
    r"DSP48E[12]": ("dsps", 1),
    r"RAMB18E[12]": ("block_rams", 1),
    r"RAMB36E[12]": ("block_rams", 2),
    r"URAM288": ("ultra_rams", 1),
}
_ECP5_COSTS: Costs = {
    r"LUT4": ("luts", 1),
    r"CCU2C": ("luts", 2),
    r"TRELLIS_DPR16X4": ("luts", 6),
    r"TRELLIS_FF": ("flip_flops", 1),
    r"MULT18X18D": ("dsps", 1),
    r"DP16KD|PDPW16KD": ("block_rams", 1),
}
_CYCLONE_V_COSTS: Costs = {
    r"MISTRAL_(ALUT[2-6]|ALUT_ARITH|NOT|MLAB)": ("luts", 1),
    r"MISTRAL_FF": ("flip_flops", 1),
    r"MISTRAL_MUL27X27": ("dsps", 1),
    r"MISTRAL_MUL18X18": ("dsps", 1 / 2),
    r"MISTRAL_MUL9X9": ("dsps", 1 / 3),
    r"MISTRAL_M10K": ("block_rams", 1),
}
_MAX_10_COSTS: Costs = {
    r"fiftyfivenm_lcell_comb": ("luts", 1),
    r"dffeas": ("flip_flops", 1),
    r"fiftyfivenm_mac_mult": ("dsps", 1),
    r"altsyncram": ("block_rams", 1),
}
_XILINX = "synth_xilinx -flatten -noiopad -noclkbuf -family"
FAMILIES = {
    "xc7": Family(f"{_XILINX} xc7", "xilinx", _XILINX_COSTS),
    "xcup": Family(f"{_XILINX} xcup -uram", "xilinx", _XILINX_COSTS),
    # Wide LUTs double the area of a shifter.
    "ecp5": Family("synth_ecp5 -nowidelut", "ecp5", _ECP5_COSTS),
    "cyclonev": Family(
        "synth_intel_alm -noiopad -noclkbuf", "intel_alm/cyclonev", _CYCLONE_V_COSTS
    ),
    "max10": Family("synth_intel -family max10", "intel/max10", _MAX_10_COSTS),
}
