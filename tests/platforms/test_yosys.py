import pytest

from benchmarks.synthesis import synthesise
from quadir_sim.tools import ToolError

DESIGN = """
module top(input clk, we, input [9:0] at, input [15:0] a, b, output reg [15:0] q, output [31:0] p,
           output reg parity);
  reg [15:0] words[0:1023];
  always @(posedge clk) begin
    if (we) words[at] <= a; else q <= words[at];
    parity <= ^b[3:0];
  end
  assign p = a * b;
endmodule
"""


@pytest.mark.parametrize("family", ["xcup", "ecp5"])
def test_resources_are_counted(family):
    result = synthesise(DESIGN, "top", family)
    assert result.resources["block_rams"] == result.resources["dsps"] == 1
    assert result.resources["flip_flops"] == 1
    assert 1 <= result.resources["luts"] <= 4
    assert all(cell in result.netlist for cell in result.cells)


def test_bad_input_names_its_cause():
    with pytest.raises(ToolError, match=r"design\.v:1.*syntax error"):
        synthesise("module top(;", "top", "ecp5")
    with pytest.raises(ValueError, match=r"family must be one of .*'ice40'"):
        synthesise(DESIGN, "top", "ice40")
    with pytest.raises(ValueError, match="plain Verilog name"):
        synthesise(DESIGN, "top; stat", "ecp5")
