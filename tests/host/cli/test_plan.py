"""`quadir plan`, and `run` and `build` on its choice."""

import json
from pathlib import Path

import pytest
from matplotlib.image import imread

from quadir import Quadir
from quadir.planning import Planner
from quadir_platforms.catalogue import find_board

QUICK = "--effort low --max-bits 96"
LITTLE_RAM = """
base = "alveo_u50"
[resources]
block_rams = 24
ultra_rams = 0
"""


def test_an_snr_gives_the_fewest_bits_and_run_and_build_take_the_choice(cli, spectra):
    plan = cli.report(f"plan data.npy --board amazon_f1 --snr 16 --compare arty_a7 {QUICK}")
    bits = plan["bits_per_row"]
    assert plan["snr_db"] >= 16 > Quadir(bits=bits - 8, effort="low").fit(spectra).snr_db_
    assert plan["rows_per_second"] == 8e9 / max(bits // 8, 4)
    papers = {"amazon_f1", "alpha_data_7v3", "arria10_gx", "de5_net"}
    assert plan["curves"].keys() == papers | {"arty_a7_35"}
    errors = [point["snr_db"] for point in plan["curves"]["de5_net"]]
    assert len(errors) >= 3
    assert errors == sorted(errors)
    assert imread("quadir-out/plan/plan.png").std() > 0

    run = cli.report("run data.npy --plan quadir-out/plan/plan.json --device numpy --out ran")
    assert (run["snr_db"], run["gateware"]) == (plan["snr_db"], plan["gateware"])
    assert "conflicts" in cli.error("run data.npy --plan quadir-out/plan --standardize")
    built = cli.report("build --plan quadir-out/plan --project-only")
    assert (built["board"], built["gateware"]) == ("amazon_f1", plan["gateware"])
    assert "--bits 800 conflicts with" in cli.error(
        "run data.npy --plan quadir-out/plan --bits 800"
    )


def test_a_rate_gives_the_most_bits_that_the_link_carries(cli):
    plan = cli.report(f"plan data.npy --board de5_net --rows-per-second 480M {QUICK}")
    assert (plan["bits_per_row"], plan["limit"], plan["port_bits"]) == (48, "link", 128)
    error = cli.error(
        f"plan data.npy --board de5_net --rows-per-second 4e8 --weights w.npy {QUICK}"
    )
    assert "at most 2.42e+08 rows/s" in error
    assert "return traffic" in error


def test_a_chip_short_of_block_ram_gets_narrow_windows(tmp_path, spectra):
    (tmp_path / "small.toml").write_text(LITTLE_RAM)
    board = find_board(str(tmp_path / "small.toml"))
    planner = Planner(spectra, effort="low", max_bits=96)
    assert planner.for_snr(board, 16).design.params.window_bits == 4
    assert planner.for_snr(find_board("alveo_u50"), 16).design.params.window_bits == 8


def test_reconstruction_is_folded_for_the_board(cli):
    Path("few.toml").write_text('base = "alveo_u50"\n[resources]\ndsps = 20')
    plan = cli.report(f"plan data.npy --board few.toml --kernel reconstruct --snr 10 {QUICK}")
    assert plan["limit"] == "DSPs"
    assert plan["gateware"]["multipliers_built"] <= 15
    run = cli.report("run data.npy --plan quadir-out/plan --device numpy --out ran")
    assert run["gateware"] == plan["gateware"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--board alveo_u50 --snr 0", "SNR must be above 0"),
        ("--board alveo_u50 --rows-per-second nan", "rows per second must be above 0"),
        ("--board alveo_u50 --snr 60 --max-rank 2", "out of reach"),
        ("--board alveo_u50 --snr 16 --max-bits 8", "more than the 8 allowed"),
        ("--board tang_nano_9k --snr 10", "size of tang_nano_9k's chip is not known"),
        ("--board alveo_u50 --snr 9 --weights w.npy --vectors 2", "hold 3 vectors, not 2"),
    ],
)
def test_impossible_aims_are_refused_and_write_nothing(cli, options, message):
    assert message in cli.error(f"plan data.npy --effort low {options}")
    assert not Path("quadir-out/plan").exists()


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\x00", b"[]", b"{}", {"format": 2}, {"format": 1, "options": {"out": "elsewhere"}}],
)
def test_other_files_are_not_plans(cli, content):
    Path("p.json").write_bytes(
        content if isinstance(content, bytes) else json.dumps(content).encode()
    )
    assert "p.json is not a plan from `quadir plan`" in cli.error("build --plan p.json")
