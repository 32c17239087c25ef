"""Instant estimates of what Yosys makes of a kernel, from the kernel's structure.

`kernels` counts the parts, which no family changes, and `families` prices them.
"""

from functools import lru_cache

from quadir_hw.kernel import KernelParams
from quadir_platforms.estimates.families import FABRICS
from quadir_platforms.estimates.kernels import kernel_parts


@lru_cache(maxsize=4096)
def estimate(params: KernelParams, family: str) -> dict[str, int]:
    """The `RESOURCES` of the kernel alone, in the units of `Board.resources`."""
    if family not in FABRICS:
        raise ValueError(f"family must be one of {', '.join(FABRICS)}, got {family!r}")
    return FABRICS[family].price(kernel_parts(params))
