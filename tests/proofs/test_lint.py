"""Verilator's lint with every warning on. docs/verification.md explains those allowed."""

import re

import pytest

from quadir_sim import tools
from quadir_sim.design import design_of
from tests.proofs.battery import SMALL, TINY

ALLOWED = [
    "DECLFILENAME",
    "PROCASSINIT",
    "UNUSEDSIGNAL",
    "WIDTHEXPAND",
    "WIDTHTRUNC: .* Logical operator LOGNOT",
    "WIDTH: ",  # the name of the last two in older versions, such as Debian 12's
]


def other_warnings(verilog, folder):
    (folder / "design.v").write_text(verilog)
    output = tools.run(["verilator", "--lint-only", "-Wall", "-Wno-fatal", "design.v"], cwd=folder)
    warnings = re.findall(r"^%Warning-(.*)", output, re.MULTILINE)
    return [warning for warning in warnings if not re.match("|".join(ALLOWED), warning)]


@pytest.mark.parametrize("sizes", [TINY, SMALL], ids=["tiny", "small"])
@pytest.mark.parametrize("kernel", SMALL)
def test_lint_is_clean(kernel, sizes, tmp_path):
    assert other_warnings(design_of(sizes[kernel]).verilog, tmp_path) == []


def test_lint_sees_a_latch(tmp_path):
    latch = "module m(input e, d, output reg q); always @* if (e) q = d; endmodule\n"
    assert [warning.split(":")[0] for warning in other_warnings(latch, tmp_path)] == ["LATCH"]
