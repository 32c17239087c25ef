"""Whole designs for boards with a UART, as far as they go without the vendors' tools."""

import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from amaranth.back import verilog

from benchmarks.synthesis import synthesise
from quadir import open_device
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms import uart_boards
from quadir_platforms.catalogue import find_board
from quadir_platforms.flows import ReportError, make_project, uart
from quadir_platforms.flows.nextpnr_reports import read_nextpnr_report
from quadir_platforms.flows.quartus_reports import read_quartus_reports
from quadir_sim.golden.weighted_sum import weighted_sum
from tests.uart.board import SimulatedBoard, on_icarus
from tests.vendor_runtimes import tclsh

TINY = WeightedSumParams(row_bytes=1, window_bits=4, port_bits=32)
CLOCKS_PER_BIT = 6.25
PRIMITIVES = Path(__file__).parents[2].joinpath("uart", "primitives.v").read_text()
# What the bench drives each kind of pin with. These boards' reset buttons are active low.
WIRES = {
    "__n$": "!clk",
    "^clk": "clk",
    "^rst": "!rst",
    "__rx__": "rx",
    "__tx__": "tx",
    "^led": "led",
}


@pytest.fixture
def no_shell(monkeypatch):
    monkeypatch.setattr(uart, "shell_verilog", lambda *unused: "")


def test_every_packaged_board_gets_a_project_with_its_uarts_pins(no_shell, monkeypatch):
    monkeypatch.setattr(verilog, "_convert_rtlil_text", lambda *unused, **options: "")  # for speed
    boards = uart_boards.packaged_boards()
    assert len(boards) > 40
    for board in boards:
        project = make_project(board, TINY)
        platform = uart_boards.load_platform(board.platform)
        port = platform.request("uart", uart_boards.uart_number(platform), dir="-")
        for side in (port.rx, port.tx):
            pin = re.escape(side.io.metadata[0].name)
            lines = rf"^(?=.*{side.io.name})(?=.*[ \"_=]{pin}\b)"
            assert re.search(lines, "\n".join(project.files.values()), re.MULTILINE), board.name
        assert project.command[-1] in project.files


@pytest.mark.parametrize("name", uart_boards.SIMULATED_FROM_PINS)
def test_the_top_level_runs_a_job_from_its_pins(name, tmp_path, monkeypatch):
    monkeypatch.setenv("AMARANTH_debug_verilog", "1")  # an ECP5's top level is not Verilog
    board = find_board(name)
    board = uart_boards.with_baud(board, round(1e6 * board.clock_mhz / CLOCKS_PER_BIT))
    files = make_project(board, TINY).files
    top = files.get("top.v", files["top.debug.v"])
    ports = re.search(r"^module top\((.*)\);", top, re.MULTILINE)[1].split(", ")
    wired = (f".{p}({next(w for kind, w in WIRES.items() if re.search(kind, p))})" for p in ports)
    design = PRIMITIVES + top + files[f"{uart.SHELL}.v"]
    simulator = on_icarus(tmp_path, design, f"top top({', '.join(wired)});", CLOCKS_PER_BIT)
    rng = np.random.default_rng(0)
    tables = rng.integers(-1000, 1000, (1, 2, 16), dtype=np.int32)
    job = WeightedSumJob(tables, rng.integers(256, size=(5, 1), dtype=np.uint8))
    with SimulatedBoard(simulator) as pins, open_device(f"serial:{pins.port}", timeout=120) as fpga:
        np.testing.assert_array_equal(fpga.run_weighted_sum(job), weighted_sum(job))
        assert fpga.link.clock_hz == 1e6 * board.clock_mhz
        assert pins.led in "01"


@cache
def small_design():
    return uart.shell_verilog(find_board("arty_a7"), WeightedSumParams(row_bytes=4, port_bits=32))


@pytest.mark.parametrize("family", sorted(set(uart_boards.SYNTHESISED) - {"ecp5"}))
def test_the_design_synthesises_with_its_tables_in_ram(family):
    used = synthesise(small_design(), uart.SHELL, family).resources
    assert used["block_rams"] >= 4 + 2
    assert used["dsps"] == 0
    assert 500 < used["flip_flops"] < 2000


@pytest.mark.parametrize(
    ("name", "scripts", "expected"),
    [
        ("arty_a7", "top.xdc top.tcl", ["-part xc7a35ticsg324-1L", "-period 10.0", "LOC A9"]),
        ("de10_lite", "top.qsf top.sdc", ["DEVICE 10M50DAF484C7G", "-period 20.0", "PIN_V10"]),
    ],
)
def test_the_scripts_are_valid_tcl(name, scripts, expected, tmp_path, no_shell):
    files = make_project(find_board(name), TINY).files
    recorder = 'proc unknown args {puts [join $args]; return ""}\n'
    (tmp_path / "all.tcl").write_text(recorder + "\n".join(files[s] for s in scripts.split()))
    program, variables = tclsh()
    run = subprocess.run(
        [program, "all.tcl"],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
        check=True,
    )
    for text in [*expected, f"{uart.SHELL}.v"]:
        assert text in run.stdout


def test_a_baud_rate_that_the_clock_cannot_make_is_refused():
    with pytest.raises(ValueError, match="12 MHz clock allows from 1 to 2,000,000 baud"):
        uart_boards.with_baud(find_board("ecp5_5g_evn"), 3_000_000)


SLACKS = """
Type  : Slow 1100mV 100C Model Setup 'clk'
Slack : 12.000
TNS   : 0.000

Type  : Slow 1100mV -40C Model Setup 'clk'
Slack : {}
TNS   : 0.000

Type  : Fast 1100mV -40C Model Hold 'clk'
Slack : {}
TNS   : 0.000
"""
CYCLONE_V = """
; Logic utilization (in ALMs)     ; 1,250 / 41,910 ( 3 % )   ;
; Total registers                 ; 3300                     ;
; Total RAM Blocks                ; 49 / 553 ( 9 % )         ;
; Total DSP Blocks                ; 2 / 112 ( 2 % )          ;
"""
MAX_10 = """
; Total logic elements               ; 2,500 / 49,760 ( 5 % ) ;
; Total registers                    ; 3300                   ;
; Embedded Multiplier 9-bit elements ; 4 / 288 ( 1 % )        ;
; M9Ks                               ; 49 / 182 ( 27 % )      ;
"""


@pytest.mark.parametrize("fitter", [CYCLONE_V, MAX_10], ids=["ALMs", "logic elements"])
@pytest.mark.parametrize(
    ("setup", "hold", "fmax", "met"),
    [(10, 0.1, 100, True), (-5, 0.1, 40, False), (10, -0.1, 100, False)],
)
def test_quartus_reports_are_read_at_the_worst_corner(tmp_path, fitter, setup, hold, fmax, met):
    (tmp_path / "top.sta.summary").write_text(SLACKS.format(setup, hold))
    (tmp_path / "top.fit.rpt").write_text(fitter)
    report = read_quartus_reports(tmp_path, name="top", clock_mhz=50)
    assert (report.fmax_mhz, report.timing_met) == (fmax, met)
    assert report.resources == {"luts": 2500, "flip_flops": 3300, "dsps": 2, "block_rams": 49}


def test_a_report_without_timing_is_never_a_pass(tmp_path):
    (tmp_path / "top.sta.summary").write_text("")
    with pytest.raises(ReportError, match="does not give the worst slack"):
        read_quartus_reports(tmp_path, name="top", clock_mhz=50)
    (tmp_path / "routed.json").write_text('{"fmax": {}, "utilization": {}}')
    with pytest.raises(ReportError, match="does not give the clock"):
        read_nextpnr_report(tmp_path, clock_mhz=50)
