"""Links to simulated gateware. All keep the design's state and count the same clocks."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quadir_hw.kernel import KernelParams
    from quadir_sim.design import Design
    from quadir_sim.links.base import SimulatedLink

_CLASSES = {"cocotb": "CocotbLink", "verilator": "VerilatorLink", "amaranth": "AmaranthLink"}
SIMULATORS = tuple(_CLASSES)


def open_link(simulator: str, design: KernelParams | Design, **options: Any) -> SimulatedLink:
    """Simulate a kernel, or Verilog given as a `Design`. The options are those of `LinkOptions`."""
    if simulator not in _CLASSES:
        raise ValueError(f"simulator must be one of {', '.join(SIMULATORS)}, got {simulator!r}")
    from quadir_sim.links.base import LinkOptions

    link_class = getattr(import_module(f"{__name__}.{simulator}"), _CLASSES[simulator])
    return link_class(design, LinkOptions(**options))
