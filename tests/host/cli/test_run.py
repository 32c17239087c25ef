import json
from pathlib import Path

import numpy as np
import pytest

import quadir
from quadir.cli import run, streaming, verification
from quadir.devices import numpy_device
from quadir_sim.tools import TOOLS

QUICK = "--port-bits 64 --device numpy --simulator amaranth"


def test_the_main_job_leaves_results_that_agree_with_its_report(cli, spectra):
    summary = cli.text("run data.npy --bits 32 --weights w.npy --fit-for rows --out out")
    report = json.loads(Path("out/report.json").read_text())
    assert report["bits_per_row"] == 32
    assert report["pca_bits_per_row"] > 32
    assert report["simulation"]["simulator"] == "cocotb"
    assert (report["simulation"]["rows"], report["simulation"]["mismatches"]) == (600, 0)
    assert 600 * 12 / 64 <= report["simulation"]["cycles"] < 600 * 12 / 64 + 40
    assert report["stream"]["device"] == "opencl"
    assert report["stream"]["bytes_per_second"] == 4 * report["stream"]["rows_per_second"]
    assert report["projected"][0]["rows_per_second"] == 9.2e9 / 12
    assert len(summary.splitlines()) <= 24
    assert "module quadir_weighted_sum(" in Path("out/rtl/quadir_weighted_sum.v").read_text()

    page = Path("out/report.html").read_text()
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 5
    assert all(f'class="basis {basis}"' in page for basis in ("measured", "simulated", "projected"))

    exact = spectra @ np.load("w.npy")
    errors = np.load("out/scores.npy") - exact
    snr = 10 * np.log10(exact.var(axis=0).sum() / np.square(errors).mean(axis=0).sum())
    assert snr > report["score_snr_db"] - 1 > 10
    cli.text("score out/rows.codes --weights w.npy --device numpy --out again.npy")
    np.testing.assert_array_equal(np.load("again.npy"), np.load("out/scores.npy"))


def test_the_demo_runs_with_no_tools_and_says_what_setup_would_add(cli, monkeypatch):
    for module in (run, streaming, verification):
        monkeypatch.setattr(module, "missing_tools", lambda device=None: list(TOOLS))
    summary = cli.text("demo --bits 16 --port-bits 32")
    report = json.loads(Path("quadir-out/report.json").read_text())
    assert (report["simulation"]["simulator"], report["stream"]["device"]) == ("amaranth", "numpy")
    assert all(tool.name in summary for tool in TOOLS)


def test_the_papers_codec_takes_the_same_route_and_is_named(cli):
    report = cli.report(f"run data.npy --codec paper --components 5 --word-bits 6 {QUICK}")
    assert report["algorithm"] == quadir.FixedPointQuadir.algorithm
    assert (report["bits_per_row"], report["simulation"]["mismatches"]) == (32, 0)


def test_snr_applies_to_the_scores_when_there_are_weights(cli):
    report = cli.report(f"run data.npy --snr 25 --weights w.npy {QUICK}")
    assert report["score_snr_db"] >= 25 > report["snr_db"]


def test_scores_that_miss_the_snr_fail_the_run(cli):
    np.save("steps.npy", np.diff(np.eye(24), n=6))
    assert "short of --snr 15" in cli.error(
        f"run data.npy --snr 15 --weights steps.npy --fit-for rows {QUICK}"
    )


def test_reconstruction_reports_the_cost_of_its_rank_cap(cli):
    report = cli.report("run data.npy --kernel reconstruct --bits 32 --max-rank 2 --multipliers 4")
    assert report["rank_cap"]["snr_cost_db"] > 3
    assert report["simulation"]["cycles_per_row"] == 12
    codec, codes = quadir.read_codes("quadir-out/rows.codes")
    np.testing.assert_allclose(
        np.load("quadir-out/reconstructed.npy"), codec.decode(codes), atol=0.05
    )


def test_a_mismatch_fails_the_run(cli, monkeypatch):
    right = numpy_device.NumpyDevice._weighted_sum

    def off_by_one(self, job):
        sums = right(self, job)
        sums[-1] += 1
        return sums

    monkeypatch.setattr(numpy_device.NumpyDevice, "_weighted_sum", off_by_one)
    report = cli.report(f"run data.npy --codec codec.quadir {QUICK}", status=1)
    assert report["simulation"]["mismatches"] == 2


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.where(np.eye(600, 24, -77), np.nan, 1.0), "NaN"),
        (np.where(np.eye(600, 24, -77), np.inf, 1.0), "inf"),
        (np.ones(50), "1-dimensional"),
        (np.ones((0, 4)), "empty"),
        (np.eye(3), "too few rows"),
    ],
)
def test_bad_rows_are_named_and_an_earlier_run_is_kept(cli, rows, cause):
    np.save("bad.npy", rows)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in cli.error(f"run bad.npy --out . {QUICK}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("dtype", [np.int16, np.float16])
def test_wide_data_with_constant_columns_just_works(cli, dtype):
    rows = np.random.default_rng(0).integers(100, size=(20, 50)).astype(dtype)
    rows[:, ::3] = 7
    np.savetxt("wide.csv", rows, "%d", ";")
    np.savez("wide.npz", X=rows, y=np.arange(20))
    first, second = (cli.report(f"run wide.{kind} --bits 16 {QUICK}") for kind in ("csv", "npz"))
    assert first["codec_fingerprint"] == second["codec_fingerprint"]


def test_a_file_name_stays_text_on_the_page(cli):
    Path("data.npy").rename("<b>é&.npy")
    cli.text(f"run <b>é&.npy --codec codec.quadir {QUICK}")
    page = Path("quadir-out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;é&amp;.npy" in page
    assert "<b>" not in page


def test_another_kernels_results_do_not_stay(cli):
    for kernel in ("reconstruct", "weighted_sum"):
        cli.text(f"run data.npy --codec codec.quadir {QUICK} --kernel {kernel} --out out")
    assert Path("out/scores.npy").exists()
    assert not list(Path("out").rglob("*reconstruct*"))


def test_random_weights_do_not_stay_beside_scores_of_other_weights(cli):
    line = f"run data.npy --codec codec.quadir {QUICK} --out out"
    for weights, stays in (("", True), ("out/random_weights.npy", True), ("w.npy", False)):
        cli.text(f"{line} --weights {weights}" if weights else line)
        assert Path("out/random_weights.npy").exists() == stays
