"""What every kernel's parameter object offers, so that links and shells need know no kernel."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from amaranth.lib import wiring

PORT_WIDTHS = (32, 64, 128, 256, 512)


@dataclass(frozen=True, kw_only=True)
class KernelParams(ABC):
    """Everything that fixes one bitstream. Equal parameters give identical gateware."""

    kernel: ClassVar[str]

    port_bits: int = 512

    def __post_init__(self) -> None:
        self._require_choice("port_bits", PORT_WIDTHS)

    @abstractmethod
    def gateware(self) -> wiring.Component:
        """Build the kernel: streams `i` and `o`, whose payloads have `data` and `last`."""

    @property
    @abstractmethod
    def latency(self) -> int:
        """Clocks from an input beat to the result that it completes, with no stalls."""

    @property
    def port_bytes(self) -> int:
        return self.port_bits // 8

    def identity(self) -> tuple[int, ...]:
        """The parameters as the unsigned 32-bit words that every status block carries."""
        return astuple(self)

    @classmethod
    def from_identity(cls, words: Sequence[int]) -> Self:
        """Invert `identity`, ignoring the unused words that follow it."""
        return cls(**{field.name: word for field, word in zip(fields(cls), words, strict=False)})

    def describe(self) -> dict[str, Any]:
        """The parameters, and what follows from them, for a manifest."""
        return {"kernel": self.kernel, "parameters": asdict(self), "latency": self.latency}

    def _require_choice(self, name: str, choices: Sequence[int]) -> None:
        if self._integer(name) not in choices:
            raise ValueError(f"{name} must be one of {choices}, got {getattr(self, name)}")

    def _require_range(self, name: str, least: int, most: int) -> None:
        if not least <= self._integer(name) <= most:
            raise ValueError(f"{name} must be from {least} to {most}, got {getattr(self, name)}")

    def _integer(self, name: str) -> int:
        value = getattr(self, name)
        if not isinstance(value, Integral):
            raise ValueError(f"{name} must be an integer, got {value!r}")
        # A NumPy integer would overflow in width arithmetic and is not valid JSON.
        object.__setattr__(self, name, int(value))
        return int(value)
