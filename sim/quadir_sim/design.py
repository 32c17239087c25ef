"""The Verilog that a link simulates: generated from a kernel's parameters, or given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from quadir_hw.generated import default_name, generated_verilog
from quadir_hw.kernel import PORT_WIDTHS, KernelParams


@dataclass(frozen=True)
class Design:
    """Verilog whose module `top` has the AXI4-Stream ports of a generated kernel."""

    verilog: str = field(repr=False)
    top: str
    port_bits: int
    latency: int = 0

    def __post_init__(self) -> None:
        require_verilog_name(self.top)
        if self.port_bits not in PORT_WIDTHS:
            raise ValueError(f"port_bits must be one of {PORT_WIDTHS}, got {self.port_bits}")

    @classmethod
    def from_files(
        cls, sources: Iterable[str | os.PathLike[str]], top: str, port_bits: int
    ) -> Design:
        text = "\n".join(map(_with_its_name, map(Path, sources)))
        # Builds are cached by this text, and would not see a change to an included file.
        if included := re.search(r"^\s*(`include.*)", text, re.MULTILINE):
            raise ValueError(f"{included[1].strip()} is not followed; name that file first instead")
        return cls(text, top, port_bits)


def _with_its_name(file: Path) -> str:
    """So that a compiler's errors name the user's file and line, and not the joined text's."""
    name = re.sub(r"[^\w.-]", "_", file.name, flags=re.ASCII)
    return f'`line 1 "{name}" 0\n{file.read_text("utf-8-sig", errors="replace")}'


def require_verilog_name(top: str) -> None:
    if not re.fullmatch(r"[A-Za-z_]\w*", top, re.ASCII):
        raise ValueError(f"top must be a plain Verilog name, got {top!r}")


def design_of(source: KernelParams | Design) -> Design:
    if isinstance(source, Design):
        return source
    name = default_name(source)
    return Design(generated_verilog(source, name), name, source.port_bits, source.latency)
