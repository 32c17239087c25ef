"""What every kernel's parameter object offers, so that links and shells need know no kernel."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from amaranth.lib import wiring

PORT_WIDTHS = (32, 64, 128, 256, 512)


@dataclass(frozen=True, kw_only=True)
class KernelParams(ABC):
    """Everything that fixes one bitstream. Equal parameters give identical gateware."""

    kernel: ClassVar[str]

    port_bits: int = 512

    def __post_init__(self) -> None:
        if self.port_bits not in PORT_WIDTHS:
            raise ValueError(f"port_bits must be one of {PORT_WIDTHS}, got {self.port_bits}")

    @abstractmethod
    def gateware(self) -> wiring.Component:
        """Build the kernel: streams `i` and `o`, whose payloads have `data` and `last`."""

    @property
    @abstractmethod
    def latency(self) -> int:
        """Clocks from an input beat to the result that it completes, with no stalls."""
