import re
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import pytest

from quadir_platforms.cards import CARDS
from quadir_platforms.flows import Report, ReportError, make_project
from tests.platforms.stand_ins import calls_of, option, run_project
from tests.sim.loopback import LoopbackParams

PARAMS = LoopbackParams(port_bits=64)


@cache
def project(name):
    return make_project(CARDS[name], PARAMS)


def named(flow):
    return [name for name, board in CARDS.items() if board.flow == flow]


def ports(verilog, module):
    """The direction and width of each of a module's ports."""
    text = re.search(rf"^module {module}\(.*?^endmodule", verilog, re.DOTALL | re.MULTILINE)[0]
    found = re.findall(r"^  (input|output) (?:\[(\d+):0\] )?(\w+);", text, re.MULTILINE)
    return {name: (direction, int(top or 0) + 1) for direction, top, name in found}


def properties(calls, name):
    return {call[3]: call[2] for call in calls_of(calls, "set_property") if call[1] == name}


@pytest.mark.parametrize("name", named("vitis"))
def test_vitis_packages_then_links_for_the_board(name, tmp_path):
    board, files = CARDS[name], project(name).files
    status, calls = run_project(project(name), tmp_path)
    assert status == 0
    (packaging,), (link, package) = calls_of(calls, "package_xo"), calls_of(calls, "v++")
    steps = [call[0] for call in calls]
    assert steps.index("ipx::check_integrity") < steps.index("ipx::save_core")
    assert steps.index("ipx::save_core") < steps.index("package_xo") < steps.index("v++")
    assert option(packaging, "-kernel_xml") in files
    assert link[-1] == option(packaging, "-xo_path")
    assert option(link, "--platform") == option(package, "--platform") == board.platform
    assert int(option(link, "--kernel_frequency")) == board.clock_mhz
    assert f"sp=quadir_1.m_axi_gmem:{board.memory_bank}\n" in files[option(link, "--config")]
    assert package[-1] == option(link, "--output")
    assert option(package, "--output") == project(name).product


def test_kernel_xml_tcl_and_verilog_agree(tmp_path):
    files = project("alveo_u50").files
    _, calls = run_project(project("alveo_u50"), tmp_path, "hw_emu")
    assert option(calls_of(calls, "v++")[0], "--target") == "hw_emu"
    assert calls[-1][0] == "emconfigutil"
    kernel = ElementTree.fromstring(files["kernel.xml"]).find("kernel")
    (packaged,) = calls_of(calls, "ipx::package_project")
    vendor, library = option(packaged, "-vendor"), option(packaged, "-library")
    assert kernel.get("vlnv") == f"{vendor}:{library}:quadir:1.0"

    offsets, sizes = properties(calls, "address_offset"), properties(calls, "size")
    for argument in kernel.iter("arg"):
        register = f"ipx::add_register:{argument.get('name')}"
        assert int(offsets[register], 16) == int(argument.get("offset"), 16)
        assert int(sizes[register]) == 8 * int(argument.get("size"), 16)
    assert [int(offset, 16) for offset in offsets.values()] == [0, 4, 8, 12, 16, 28, 40, 48, 56]
    assert len(calls_of(calls, "ipx::add_register_parameter")) == 2

    pins = ports(files["quadir.v"], "quadir")
    widths = {port.get("name"): int(port.get("dataWidth")) for port in kernel.iter("port")}
    assert {bus: pins[f"{bus}_WDATA"][1] for bus in widths} == widths
    lite = "AWVALID AWREADY AWADDR WVALID WREADY WDATA WSTRB BVALID BREADY BRESP ARVALID ARREADY"
    lite += " ARADDR RVALID RREADY RDATA RRESP"
    burst = ("ID", "LEN", "SIZE", "BURST", "LOCK", "CACHE", "PROT", "QOS", "REGION")
    full = ["WLAST", "RLAST", "RID", "BID", *(a + b for a in ("AW", "AR") for b in burst)]
    assert set(pins) == {
        *("ap_clk", "ap_rst_n", "interrupt"),
        *(f"{bus}_{pin}" for bus in widths for pin in lite.split()),
        *(f"m_axi_gmem_{pin}" for pin in full),
    }
    assert pins["m_axi_gmem_ARADDR"] == ("output", 64)


@pytest.mark.parametrize(("name", "tool"), [("alveo_u50", "vivado"), ("de5_net", "aocl")])
def test_a_failing_tool_ends_the_build(name, tool, tmp_path):
    status, calls = run_project(project(name), tmp_path, failing=tool)
    assert status != 0
    assert [call[0] for call in calls] == [tool]


def test_the_7v3_gets_the_same_kernel_as_routed_ip(tmp_path):
    ip = project("alpha_data_7v3")
    status, calls = run_project(ip, tmp_path)
    assert status == 0
    assert ip.files["quadir.v"] == project("alveo_u50").files["quadir.v"]
    assert {option(call, "-part") for call in calls if "-part" in call} == {"xc7vx690tffg1157-2"}
    assert float(option(*calls_of(calls, "create_clock"), "-period")) == 5
    assert calls_of(calls, "route_design")
    assert calls_of(calls, "ipx::save_core")
    assert not properties(calls, "sdx_kernel")
    assert not ip.is_bitstream


@pytest.mark.parametrize("name", named("intel"))
def test_intel_makes_a_library_then_compiles_for_the_board(name, tmp_path):
    status, (pack, library, compiler) = run_project(project(name), tmp_path)
    assert status == 0
    assert pack[0] == ("aocl" if name == "de5_net" else "fpga_crossgen")
    assert "quadir_step.xml" in pack
    assert library[-1] == option(pack, "-o")
    assert f"-board={CARDS[name].platform}" in compiler
    assert option(compiler, "-l") == "quadir_step.aoclib"
    assert option(compiler, "-o") == project(name).product


def test_the_library_xml_describes_the_verilog():
    files = project("arria10_gx").files
    function = ElementTree.fromstring(files["quadir_step.xml"]).find("FUNCTION")
    assert all(file.get("name") in files for file in function.iter("FILE"))
    described = {
        port.get("port"): (
            "output"
            if port.tag == "OUTPUT" or port.get("type") in ("ovalid", "oready")
            else "input",
            int(port.get("width", 1)),
        )
        for port in function.find("INTERFACE")
    }
    assert ports(files["quadir_step.v"], function.get("module")) == described
    assert len(described) == 9


@pytest.mark.parametrize(("name", "flag"), [("alveo_u50", "v++"), ("de5_net", "aoc")])
def test_a_users_platform_stays_text(name, flag, tmp_path):
    text = "/my boards/it's $(echo no) `echo no` @KERNEL@"
    _, calls = run_project(make_project(replace(CARDS[name], platform=text), PARAMS), tmp_path)
    assert any(word.endswith(text) for word in calls_of(calls, flag)[0])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("alveo_u50", {"memory_bank": "DDR[0]\n[vivado]"}),
        ("alveo_u50", {"platform": ""}),
        ("alpha_data_7v3", {"part": "[exit]"}),
        ("de5_net", {"platform": ""}),
        ("de5_net", {"flow": "other"}),
    ],
)
def test_a_bad_board_is_refused(name, change):
    with pytest.raises(ValueError, match=next(iter(change))):
        make_project(replace(CARDS[name], **change), PARAMS)


# These follow the layout of published reports. Their figures are made up.
VITIS_REPORTS = {
    "linked.xclbin.info": """
   Name:      KERNEL_CLK
   Index:     1
   Type:      KERNEL
   Frequency: 500 MHz

   Name:      DATA_CLK
   Index:     2
   Type:      DATA
   Frequency: {} MHz
""",
    "_x/reports/link/imp/impl_1_kernel_util_routed.rpt": """
| Name              | LUT          | LUTAsMem   | REG          | BRAM       | URAM    | DSP     |
| Platform          | 9000 [ 9.0%] | 90 [ 1.0%] | 9900 [ 5.0%] | 99 [ 9.0%] | 0 [ 0%] | 4 [ 0%] |
|    Used Resources | 5100 [ 0.6%] | 80 [ 0.0%] | 7200 [ 0.4%] | 48 [ 4.0%] | 1 [ 0%] | 3 [ 0%] |
""",
}
VIVADO_REPORTS = {
    "timing.rpt": """
    WNS(ns)  TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints  WHS(ns)  THS(ns)
    -------  -------  ---------------------  -------------------  -------  -------
     {}    0.000                      0                 9000    {}    0.000
""",
    "use.rpt": """
| Slice LUTs*     | 5100 |     0 |    433200 |  1.18 |
| Slice Registers | 7200 |     0 |    866400 |  0.83 |
| Block RAM Tile  | 47.5 |     0 |      1470 |  3.23 |
| DSPs            |    3 |     0 |      3600 |  0.08 |
""",
}
INTEL_REPORTS = {
    "quadir/acl_quartus_report.txt": """ALUTs: 5100
Registers: 7,200
Logic utilization: 4,000 / 427,200 ( 1 % )
DSP blocks: 3 / 1,518 ( < 1 % )
RAM blocks: 1,095 / 2,713 ( 40 % )
Actual clock freq: 231.25
Kernel fmax: 232.1
"""
}
USED = {"luts": 5100, "flip_flops": 7200, "dsps": 3}


def read(name, folder, reports, *figures):
    for path, text in reports.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text.format(*figures))
    return project(name).read_report(folder)


@pytest.mark.parametrize(("mhz", "met"), [(300, True), (271, False)])
def test_a_clock_that_vitis_lowered_is_a_miss(mhz, met, tmp_path):
    used = USED | {"block_rams": 96, "ultra_rams": 1}
    assert read("alveo_u50", tmp_path, VITIS_REPORTS, mhz) == Report(mhz, met, used)


@pytest.mark.parametrize(
    ("setup", "hold", "mhz", "met"),
    [("1.000", "0.050", 250, True), ("-3.000", "0.050", 125, False), ("0.000", "-0.1", 200, False)],
)
def test_vivados_slack_gives_the_clock(setup, hold, mhz, met, tmp_path):
    report = read("alpha_data_7v3", tmp_path, VIVADO_REPORTS, setup, hold)
    assert report == Report(mhz, met, USED | {"block_rams": 95})


@pytest.mark.parametrize("failing", [{}, {"quadir/top.failing_clocks.rpt": ""}])
def test_intels_summary(failing, tmp_path):
    report = read("arria10_gx", tmp_path, INTEL_REPORTS | failing)
    assert report == Report(231.25, not failing, USED | {"block_rams": 1095})


def test_a_missing_or_unreadable_report_is_an_error(tmp_path):
    with pytest.raises(ReportError, match="left no report"):
        read("alveo_u50", tmp_path, {})
    with pytest.raises(ReportError, match="does not give the kernel's clock"):
        read("alveo_u50", tmp_path, VITIS_REPORTS, "unknown")
