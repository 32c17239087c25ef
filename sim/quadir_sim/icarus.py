"""Compiles a design with Icarus Verilog."""

import re
from pathlib import Path

from quadir_sim import tools
from quadir_sim.design import Design

WAVES_MODULE = "quadir_waves"

# Yosys wakes each `always @*` block by initialising a register. Under -g2012 that happens before
# time zero and wakes nothing, so a block whose inputs never change would stay X.
_WAKING_REGISTER = re.compile(r"^(\s*reg (\\\$auto\$verilog_backend\S+) ) ?= 0;", re.MULTILINE)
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
    verilog = _WAKING_REGISTER.sub(r"\1; initial #0 \2 = 0;", design.verilog)
    waves = _WAVES.format(name=WAVES_MODULE, top=design.top)
    (folder / "design.v").write_text(verilog + waves, encoding="utf-8")
    (folder / "options").write_text("+timescale+1ns/1ps\n")
    tops = ["-s", design.top, "-s", WAVES_MODULE]
    command = ["iverilog", "-g2012", "-f", "options", "-o", "design.vvp", *tops, "design.v"]
    tools.run(command, cwd=folder)
    return folder / "design.vvp"
