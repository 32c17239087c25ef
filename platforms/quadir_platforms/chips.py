"""The family and size of the chips on small boards, from their makers' product tables."""

import re

from quadir_platforms.yosys import RESOURCES

# Cyclone III and 10 LP have the logic and memories of Cyclone IV E.
_FAMILIES = {
    "xc7": "xc7",
    r"xc[akvz]?u\d+[a-z]*p|xczu|xck26": "xcup",
    "xc6s": "xc6s",
    "l[fa]e5": "ecp5",
    "ice40": "ice40",
    "5c": "cyclonev",
    "10m": "max10",
    "ep3c|ep4ce|10cl": "cycloneive",
}
# LUTs, flip-flops, DSPs and block RAMs, in the units of `Board.resources`.
_SIZES = {
    "xc7a15t": (10_400, 20_800, 45, 50),
    "xc7a35t": (20_800, 41_600, 90, 100),
    "xc7a50t|xc7s50": (32_600, 65_200, 120, 150),
    "xc7a100t": (63_400, 126_800, 240, 270),
    "xc7a200t": (134_600, 269_200, 740, 730),
    "xc7s25": (14_600, 29_200, 80, 90),
    "xc7k325t": (203_800, 407_600, 840, 890),
    "xc7z010": (17_600, 35_200, 80, 120),
    "xc7z020": (53_200, 106_400, 220, 280),
    "xc6slx45": (27_288, 54_576, 58, 116),
    r"lfe5\w+-12f": (12_144, 12_144, 28, 32),
    r"lfe5\w+-25f": (24_288, 24_288, 28, 56),
    r"lfe5\w+-45f": (43_848, 43_848, 72, 108),
    r"lfe5\w+-85f": (83_640, 83_640, 156, 208),
    "5ceba4": (36_960, 73_920, 66, 308),
    "5cse[bm]a5": (64_140, 128_280, 87, 397),
    "5cse[bm]a6": (83_820, 167_640, 112, 553),
    "10m50": (49_760, 49_760, 144, 182),
    "ep3c16": (15_408, 15_408, 56, 56),
    "ep3c25": (24_624, 24_624, 66, 66),
    "ep4ce6": (6_272, 6_272, 15, 30),
    "ep4ce22": (22_320, 22_320, 66, 66),
    "ice40(hx|lp)1k": (1_280, 1_280, 0, 16),
    "ice40(hx|lp)4k": (3_520, 3_520, 0, 20),
    "ice40(hx|lp)8k": (7_680, 7_680, 0, 32),
    "ice40up5k": (5_280, 5_280, 8, 30),
}


def chip_family(part: str) -> str:
    """The family's name, or nothing for a chip that is not known here."""
    return next((name for start, name in _FAMILIES.items() if re.match(start, part, re.I)), "")


def chip_resources(part: str) -> dict[str, int]:
    """What the whole chip holds, or nothing for a chip that is not known here."""
    sizes = next((sizes for start, sizes in _SIZES.items() if re.match(start, part, re.I)), ())
    return dict(zip(RESOURCES, sizes, strict=False))
