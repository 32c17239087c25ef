"""Compiles a design with Icarus Verilog."""

from pathlib import Path

from quadir_sim import tools
from quadir_sim.design import Design

WAVES_MODULE = "quadir_waves"

_WAVES = """
module {name};
  string path;
  initial if ($value$plusargs("waves=%s", path)) begin
    $dumpfile(path);
    $dumpvars(0, {top});
  end
endmodule
"""


def compile_design(design: Design, folder: Path) -> Path:
    """Compile into `folder` a program for vvp, which dumps waves when given +waves=FILE."""
    waves = _WAVES.format(name=WAVES_MODULE, top=design.top)
    (folder / "design.v").write_text(design.verilog + waves, encoding="utf-8")
    (folder / "options").write_text("+timescale+1ns/1ps\n")
    tops = ["-s", design.top, "-s", WAVES_MODULE]
    command = ["iverilog", "-g2012", "-f", "options", "-o", "design.vvp", *tops, "design.v"]
    tools.run(command, cwd=folder)
    return folder / "design.vvp"
