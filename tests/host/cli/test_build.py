"""`quadir build` and `quadir boards`: with stand-ins for the vendors' tools, and with open ones."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from quadir.cli import main
from quadir_hw import cache
from quadir_platforms import uart_boards
from quadir_sim import tools

SMALL = "--bits 8 --port-bits 32"
VIVADO = """#!/bin/sh
echo run >> "$CALLS"
echo "Phase 1: 0 errors"
test -z "$FAULT" || { echo "ERROR: [Place 30-640] $FAULT"; echo Exiting; exit 3; }
cat > top_timing.rpt <<END
    WNS(ns)  TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints  WHS(ns)  THS(ns)
    -------  -------  ---------------------  -------------------  -------  -------
     $SLACK    0.000                      0                 9000    0.020    0.000
END
cat > top_utilization_place.rpt <<END
| Slice LUTs      | 1500 |     0 |     20800 |  7.21 |
| Slice Registers | 1200 |     0 |     41600 |  2.88 |
| Block RAM Tile  |    3 |     0 |        50 |  6.00 |
| DSPs            |    0 |     0 |        90 |  0.00 |
END
test -n "$NO_BITSTREAM" || echo bits > top.bit
"""
PROGRAMMER = '#!/bin/sh\necho "loaded $(cat "$3")" >> "$CALLS"\n'


@pytest.fixture
def vendor(tmp_path, monkeypatch):
    """Puts stand-ins for Vivado and the Arty's programmer on the PATH, and lists their calls."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name, script in (("vivado", VIVADO), ("xc3sprog", PROGRAMMER)):
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    calls = tmp_path / "calls"
    calls.touch()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")
    monkeypatch.setattr(cache, "cache_dir", lambda: tmp_path / "cache")
    monkeypatch.setenv("CALLS", str(calls))
    monkeypatch.setenv("SLACK", "2.000")
    return lambda: calls.read_text().splitlines()


@pytest.fixture(autouse=True)
def no_vendor_tools(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)


def test_boards_say_how_far_each_is_checked(cli):
    boards = {board["name"]: board for board in cli.report("boards")["boards"]}
    assert {"alveo_u55c", "arria10_gx", "arty_a7_35", "ecp5_5g_evn"} <= boards.keys()
    assert "bitstream built" in boards["ulx3s_85f"]["checked"]
    assert "bitstream built" not in boards["ulx3s_25f"]["checked"]
    assert "20,800 LUTs" in cli.text("boards arty_a7")


@pytest.mark.parametrize(
    ("board", "missing"),
    [("alveo_u55c", "v++"), ("arria10_gx", "aoc"), ("de10_nano", "quartus_fit")],
)
def test_without_the_tools_it_leaves_a_folder_and_one_command(cli, board, missing):
    report = cli.report(f"build --board {board} {SMALL}")
    assert json.loads(Path("quadir-out", board, "report.json").read_text()) == report
    assert [report[key] for key in ("built", "bitstream", "fmax_mhz", "resources")] == [
        *(False, None, None, None)
    ]
    assert missing in report["missing_tools"]
    assert Path(report["folder"], shlex.split(report["command"])[-1]).is_file()


def test_the_folder_builds_elsewhere_with_its_one_command(cli, vendor, capsys):
    assert main([*f"build --board arty_a7 {SMALL} --project-only --json --out".split(), "a b"]) == 0
    command = json.loads(capsys.readouterr().out)["command"]
    assert vendor() == []
    subprocess.run(command, shell=True, check=True)
    assert Path("a b/top.bit").exists()


def test_a_build_is_read_back_cached_by_content_and_programmed(cli, vendor):
    report = cli.report(f"build --board arty_a7 {SMALL}")
    assert (report["built"], report["fmax_mhz"], report["cached"]) == (True, 125, False)
    assert report["resources"] == {"luts": 1500, "flip_flops": 1200, "dsps": 0, "block_rams": 6}
    again = cli.report(f"build --board arty_a7 {SMALL} --out other --program")
    assert (again["cached"], again["programmed"]) == (True, True)
    assert Path(again["bitstream"]) == Path("other/top.bit")
    assert vendor() == ["run", "loaded bits"]
    assert "serial:PORT@115200" in cli.text(f"build --board arty_a7 {SMALL} --baud 115200")
    assert vendor()[2:] == ["run"]
    cli.text(f"build --board arty_a7 {SMALL} --out other --project-only --baud 9600")
    assert not Path("other/top.bit").exists()


def test_a_bitstream_built_by_hand_outlives_the_same_project(cli, vendor):
    line = f"build --board arty_a7 {SMALL} --project-only --out x"
    subprocess.run(cli.report(line)["command"], shell=True, check=True)
    cli.text(line)
    assert Path("x/top.bit").exists()


@pytest.mark.parametrize(("board", "name"), [("arria10_gx", "quadir"), ("alveo_u50", "ip")])
def test_a_folder_that_the_tools_would_delete_must_be_their_own(cli, board, name):
    line = f"build --board {board} {SMALL} --out"
    cli.text(f"{line} own")
    for folder in (name, f"own/{name}"):
        Path(folder).mkdir()
    cli.text(f"{line} own")
    assert f"would delete {name}" in cli.error(f"{line} .")


def test_missed_timing_fails_and_loads_nothing(cli, vendor, monkeypatch):
    monkeypatch.setenv("SLACK", "-2.500")
    assert "reaches 80.0 MHz" in cli.error(f"build --board arty_a7 {SMALL} --program --out x")
    report = json.loads(Path("x/report.json").read_text())
    assert (report["built"], report["bitstream"], report["timing_met"]) == (False, None, False)
    assert vendor() == ["run"]


def test_a_failed_tool_is_named_and_not_cached(cli, vendor, monkeypatch):
    line = f"build --board arty_a7 {SMALL} --out x"
    cli.text(f"{line} --project-only")
    monkeypatch.setenv("FAULT", "too many cells")
    assert "status 3: ERROR: [Place 30-640] too many cells; see x/build.log" in cli.error(line)
    assert not Path("x/report.json").exists()
    monkeypatch.setenv("FAULT", "")
    monkeypatch.setenv("NO_BITSTREAM", "1")
    assert "made no top.bit" in cli.error(line)
    with FileLock("x/.lock"):
        assert "another build is using x" in cli.error(line)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give --board NAME or --plan"),
        ("--board arty_a7 --vectors 16 --port-bits 512", "block RAMs of 100; it would fit with"),
        ("--board icestick", "does not fit icestick"),
        ("--board arty_a7 --clock-mhz 50", "runs from its 100 MHz oscillator"),
        ("--board alveo_u50 --baud 9600", "takes no baud rate"),
        ("--board arria10_gx --kernel-only", "Yosys cannot map to arria10_gx's family"),
        (f"--board alpha_data_7v3 {SMALL} --program", "nothing that --program can load"),
        (f"--board alveo_u50 {SMALL} --program --out x", "nothing was built to load"),
    ],
)
def test_refusals_come_before_any_long_run(cli, options, message):
    assert message in cli.error(f"build {options}")
    assert not Path("quadir-out").exists()


def test_sizes_that_were_left_out_shrink_to_fit(cli):
    report = cli.report("build --board cmod_a7_15 --kernel spmv --formats csr")
    assert 1024 <= report["gateware"]["parameters"]["tile_columns"] < 128 * 256
    assert report["estimate"]["block_rams"] <= 50


@pytest.mark.parametrize("board", uart_boards.ROUTED)
def test_a_real_ecp5_bitstream(cli, board):
    report = cli.report(f"build --board {board} {SMALL}")
    assert report["built"]
    assert report["resources"]["block_rams"] == report["estimate"]["block_rams"] == 3
    assert report["fmax_mhz"] > 25
    # ecpunpack checks the bitstream's structure and CRCs.
    tools.run([Path(sys.executable).with_name("yowasp-ecpunpack"), report["bitstream"], "x.config"])
    assert Path("x.config").read_text().startswith(".device LFE5")


def test_a_kernel_alone_is_routed_and_fails_a_clock_that_it_cannot_meet(cli):
    line = (
        "build --board ecp5_5g_evn --kernel-only --bits 8 --port-bits 32 --clock-mhz 2000 --out x"
    )
    assert "misses timing" in cli.error(line)
    report = json.loads(Path("x/report.json").read_text())
    assert 100 < report["fmax_mhz"] < 2000
    assert (report["resources"]["block_rams"], report["resources"]["dsps"]) == (1, 0)
