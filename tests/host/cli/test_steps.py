import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge, RidgeClassifier

import quadir
from quadir.cli import COMMANDS, main
from quadir_sim import tools

PAPER = "--codec paper --components 4 --word-bits 6"


def test_help_and_import_load_no_heavy_library():
    code = "import sys, quadir.cli\ntry: quadir.cli.main(['--help'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "quadir.cli" in loaded.split()
    assert not {"numpy", "amaranth", "sklearn", "pyopencl"} & set(loaded.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"quadir {command}" in capsys.readouterr().out


def test_fit_encode_and_decode_match_the_library(cli, spectra):
    cli.text("fit data.npy --bits 24 --seed 3 --out a.quadir")
    report = cli.report("encode data.npy --codec a.quadir --out deep/a.codes")
    cli.text("decode deep/a.codes --out back.csv")
    codec = quadir.Quadir(bits=24, random_state=3).fit(spectra)
    decoded = codec.decode(codec.encode(spectra))
    np.testing.assert_array_equal(quadir.read_rows("back.csv"), decoded)
    ratio = np.square(spectra - codec.form_.mean).sum() / np.square(spectra - decoded).sum()
    assert report["encoded"]["snr_db"] == pytest.approx(10 * np.log10(ratio), abs=1e-3)


def test_encode_can_fit_its_own_codec_and_no_other_decodes_the_codes(cli):
    cli.text(f"encode data.npy {PAPER} --out p.codes")
    assert cli.report(f"decode p.codes {PAPER}")["algorithm"] == quadir.FixedPointQuadir.algorithm
    for other in ("codec.quadir", "quadir", "paper --components 5"):
        assert "another codec" in cli.error(f"decode p.codes --codec {other}")


def test_encode_fails_on_data_that_misses_the_target(cli, spectra):
    cli.text("fit data.npy --snr 15 --out t.quadir")
    np.save("drifted.npy", np.random.default_rng(0).permuted(spectra, axis=1))
    assert "fitted for 15 dB" in cli.error("encode drifted.npy --codec t.quadir --out d.codes")
    assert not list(Path().glob("*d.codes*"))


@pytest.mark.parametrize("device", ["numpy", "opencl", "cocotb"])
def test_score_gives_the_librarys_scores_and_their_errors(cli, spectra, device):
    weights = np.random.default_rng(5).standard_normal((24, 11))
    np.savetxt("w.csv", weights.T, delimiter=",")
    report = cli.report(f"score rows.codes --weights w.csv --device {device}")
    with quadir.open_device("numpy") as golden:
        expected = golden.weighted_sum(*quadir.read_codes("rows.codes"), weights)
    np.testing.assert_array_equal(np.load("scores.npy"), expected)
    actual = np.sqrt(np.square(expected - spectra @ weights).mean(axis=0))
    stated = np.array([score["rms_error"] for score in report["scores"]])
    assert (actual < 1.5 * stated).all()
    assert (stated < 4 * actual).all()


def test_one_weight_vector_gives_one_score_a_row(cli):
    np.save("one.npy", np.ones(24))
    cli.text("score rows.codes --weights one.npy --device numpy")
    assert np.load("scores.npy").shape == (600,)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--bits 40 --vectors 2", {"row_bytes": 5, "vectors": 2}),
        (PAPER, {"row_bytes": 3}),
        ("rows.codes --weights w.npy", {"row_bytes": 4, "vectors": 3, "table_bits": 18}),
        ("--kernel reconstruct --codec codec.quadir --multipliers 8", {"max_columns": 24}),
        ("--kernel spmv", {"port_bits": 32}),
    ],
)
def test_generate_sizes_the_kernel_and_repeats_itself_exactly(cli, options, expected):
    for folder in "ab":
        cli.text(f"generate {options} --port-bits 32 --name mine --out {folder}")
    assert json.loads(Path("a/mine.json").read_text())["parameters"].items() >= expected.items()
    for name in ("mine.v", "mine.json", "mine.core"):
        assert Path("a", name).read_bytes() == Path("b", name).read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        "rows.codes --weights w.npy --vectors 2 --table-bits 12 --rows 20",
        "rows.codes --kernel reconstruct --multipliers 4 --rows 5",
    ],
)
def test_packed_vectors_drive_the_rtl_without_python(cli, options):
    cli.text(f"pack {options} --port-bits 64 --name dut --out v")
    tools.run(["iverilog", "-o", "bench", "bench.v", "dut.v"], cwd=Path("v"))
    assert "PASS" in tools.run(["vvp", "bench"], cwd=Path("v"))


def test_packed_scales_turn_replies_into_scores(cli):
    cli.text("pack rows.codes --weights w.npy --out v")
    start = json.loads(Path("v/vectors.json").read_text())["replies"]["packet_bytes"][0]
    sums = np.fromfile("v/replies.bin", "<i4", count=1800, offset=start).reshape(600, 3)
    cli.text("score rows.codes --weights w.npy --device numpy")
    scores = sums * np.fromfile("v/scales.bin") + np.fromfile("v/offsets.bin")
    np.testing.assert_array_equal(scores, np.load("scores.npy"))


def test_simulate_writes_waves(cli):
    report = cli.report("simulate data.npy --codec codec.quadir --rows 50 --port-bits 32 --waves")
    assert (report["simulation"]["rows"], report["simulation"]["mismatches"]) == (50, 0)
    assert "s_axis_tvalid" in Path("waves.vcd").read_text()


@pytest.mark.parametrize("kernel", ["weighted_sum", "reconstruct"])
def test_profile_shows_its_yardsticks(cli, kernel):
    summary = cli.text(f"profile rows.codes --kernel {kernel} --rows 5000 --out p")
    assert json.loads(Path("p/report.json").read_text())["stream"]["mismatches"] == 0
    assert "Plain copy" in summary
    assert ("Float32" in summary) == (kernel == "weighted_sum")


@pytest.mark.parametrize(("style", "images"), [("", 0), ("--image 4x6 --device numpy", 6)])
def test_show_draws_traces_or_images(cli, style, images):
    cli.text(f"show data.npy --codec codec.quadir --rows 3 {style} --out a.svg")
    assert Path("a.svg").read_text().count("<image") == images


def test_devices_and_setup_find_the_tools(cli):
    assert set(cli.report("setup")["tools"].values()) == {"kept"}
    listed = {device["name"]: device["available"] for device in cli.report("devices")["devices"]}
    assert all(listed[name] for name in ("numpy", "opencl", "cocotb", "verilator", "amaranth"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.npy", "absent.npy: No such file"),
        ("fit data.npy --out data.npy", "would replace an input"),
        ("fit data.npy --codec paper", "needs --components"),
        ("fit data.npy --components 3", "add --codec paper"),
        ("encode w.npy --codec codec.quadir", "24"),
        ("encode data.npy --codec codec.quadir --bits 64", "does not apply to a fitted codec"),
        ("encode data.npy --codec cut.quadir", "truncated"),
        ("decode data.npy", "not a file of Quadir codes"),
        ("decode rows.codes --out rows.xlsx", "must end in .npy"),
        ("score rows.codes --weights rows.codes", "unknown file type"),
        ("score rows.codes --weights w.npy --device gpu", "unknown device"),
        ("generate --name 2fast", "module name"),
        ("generate --multipliers 4", "needs --kernel reconstruct"),
        ("generate --snr 20", "need rows"),
        ("fit data.npy --bits 8 --out /dev/null", "a device or a pipe"),
        ("run absent.npy --name my-top", "module name"),
        ("run absent.npy --port-bits 100", "port_bits must be one of"),
        ("pack --name bench", "taken by another file"),
        ("build --board arria10_gx --clock-mhz 400", "drop --clock-mhz"),
    ],
)
def test_mistakes_get_one_line_that_names_the_cause(cli, line, cause):
    Path("cut.quadir").write_bytes(Path("codec.quadir").read_bytes()[:-100])
    before = set(Path().iterdir())
    assert cause in cli.error(line)
    assert {path for path in Path().iterdir() if path.name != "quadir-out"} == before


def test_missing_rows_are_left_out_of_fitting_and_score_nan_in_place(cli, spectra):
    gaps = np.insert(spectra, [0, 100, 600], spectra[:3], axis=0)
    gaps[0, 3], gaps[101, 0], gaps[602, 23] = np.nan, -9999, -9999
    np.save("gaps.npy", gaps)
    report = cli.report("encode gaps.npy --missing -9999 --bits 32 --out g.codes")
    assert report["codec_fingerprint"] == quadir.load("codec.quadir").fingerprint
    for name in ("g", "rows"):
        cli.text(f"score {name}.codes --weights w.npy --out {name}.npy")
    expected = np.insert(np.load("rows.npy"), [0, 100, 600], np.nan, axis=0)
    np.testing.assert_array_equal(np.load("g.npy"), expected)
    codec, codes = quadir.read_codes("g.codes")
    with quadir.open_device("numpy") as device:
        np.testing.assert_array_equal(device.weighted_sum(codec, codes, np.load("w.npy")), expected)
    assert np.isnan(codec.decode(codes)).all(axis=1).sum() == 3
    classifier = RidgeClassifier().fit(spectra, spectra[:, 0] > 50)
    np.testing.assert_array_equal(quadir.predict(classifier, codec, codes).mask, codes.mask[:, 0])


WRAPPER = """
module wrapper (input aclk, aresetn, s_axis_tvalid, s_axis_tlast, m_axis_tready,
                input [31:0] s_axis_tdata, output [31:0] m_axis_tdata,
                output s_axis_tready, m_axis_tvalid, m_axis_tlast);
  mine kernel (.aclk(aclk), .aresetn(aresetn), .s_axis_tdata(s_axis_tdata),
    .s_axis_tvalid(s_axis_tvalid), .s_axis_tready(s_axis_tready), .s_axis_tlast(s_axis_tlast),
    .m_axis_tdata(m_axis_tdata), .m_axis_tvalid(m_axis_tvalid), .m_axis_tready(READY),
    .m_axis_tlast(m_axis_tlast));
endmodule
"""


@pytest.mark.parametrize(("ready", "failures"), [("m_axis_tready", 0), ("1'b1", 1)])
def test_a_users_wrapper_is_checked_and_reported_as_junit(cli, ready, failures):
    cli.text("generate --bits 32 --vectors 2 --port-bits 32 --name mine --out .")
    Path("wrapper.v").write_text(WRAPPER.replace("READY", ready))
    own = "--rtl mine.v --rtl wrapper.v --top wrapper --port-bits 32"
    cli.text(f"simulate rows.codes --rows 30 {own} --junit result.xml", status=failures)
    suite = ElementTree.parse("result.xml").find("testsuite")
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == failures


def test_waves_outlive_a_design_that_hangs_and_an_include_is_refused(cli):
    cli.text("generate --bits 32 --port-bits 32 --name mine --out .")
    Path("wrapper.v").write_text(WRAPPER.replace("READY", "1'b0"))
    line = "simulate rows.codes --rtl mine.v --rtl wrapper.v --top wrapper --port-bits 32 --waves"
    cli.error(line)
    assert "s_axis_tvalid" in Path("waves.vcd").read_text()
    Path("wrapper.v").write_text('`include "mine.v"')
    assert "name that file first" in cli.error(line)


def test_rows_unlike_the_codecs_are_reported_with_their_own_error(cli, spectra):
    np.save("new.npy", 3 * spectra)
    quick = "--port-bits 64 --device numpy --simulator amaranth"
    main_job = cli.report(f"run new.npy --codec codec.quadir --out . {quick}")
    assert main_job["snr_db"] == main_job["all_rows_snr_db"]
    codec, codes = quadir.read_codes("rows.codes")
    signal, error = (
        np.square(3 * spectra - x).sum() for x in (codec.form_.mean, codec.decode(codes))
    )
    assert main_job["snr_db"] == pytest.approx(10 * np.log10(signal / error), abs=0.01)
    assert abs(main_job["snr_db"] - codec.snr_db_) > 1
    report = cli.report("score rows.codes --weights w.npy --device numpy")
    errors = np.load("scores.npy") - 3 * spectra @ np.load("w.npy")
    stated = [score["rms_error"] for score in report["scores"]]
    np.testing.assert_allclose(stated, np.sqrt(np.square(errors).mean(axis=0)), rtol=0.01)


def test_codes_outlive_a_refit_over_their_codec(cli):
    before = cli.report("decode rows.codes")["codec_fingerprint"]
    assert cli.report("fit data.npy --bits 8")["codec_fingerprint"] != before
    assert cli.report("decode rows.codes")["codec_fingerprint"] == before


def test_columns_in_another_order_are_refused(cli, spectra):
    frame = pd.DataFrame(spectra[:, :3], columns=["a", "b", "c"])
    frame.to_csv("first.csv", index=False)
    frame[["c", "b", "a"]].to_csv("later.csv", index=False)
    cli.text("fit first.csv --bits 8 --out c")
    assert "'c' in place 1" in cli.error("encode later.csv --codec c")
    cli.text("encode later.csv --codec c --columns a,b,c")
    with quadir.open_device("numpy") as device, pytest.raises(ValueError, match="'c' in place 1"):
        device.weighted_sum(*quadir.read_codes("rows.codes"), frame.iloc[0, ::-1])
    frame.iloc[0, ::-1].to_csv("w.csv")
    assert "'c' in place 1" in cli.error("score rows.codes --weights w.csv")
    backwards = frame.iloc[:, ::-1]
    for call in (
        lambda: quadir.load("c").encode(backwards),
        lambda: quadir.encode_to_file(quadir.load("c"), backwards, "other", codec_path="c"),
        lambda: quadir.predict(Ridge().fit(backwards, frame.a), *quadir.read_codes("rows.codes")),
    ):
        with pytest.raises(ValueError, match="'c' in place 1"):
            call()


@pytest.mark.parametrize(
    "options", ["tiny.npy", f"tiny.npy {PAPER}", "data.npy --weights tiny.npy"]
)
def test_values_whose_squares_would_vanish_are_refused(cli, spectra, options):
    np.save("tiny.npy", spectra.astype(float) * 1e-200)
    assert "rescale" in cli.error(f"fit {options}")


@pytest.mark.parametrize(
    ("command", "out"),
    [("encode", "codec.quadir"), ("encode", "w.npy"), ("fit", "rows.codes"), ("fit", "w.npz")],
)
def test_a_file_of_another_kind_is_not_replaced(cli, command, out):
    np.savez("w.npz", header=np.ones(3))
    before = Path(out).read_bytes()
    assert "would be lost" in cli.error(f"{command} data.npy --bits 8 --out {out}")
    assert Path(out).read_bytes() == before


def test_one_kind_of_thing_in_place_of_another_is_named(cli):
    assert "such as rows.codes" in cli.error("score . --weights w.npy")
    assert "did you mean alveo_u55c?" in cli.error("build --board U55C")
    with pytest.raises(ValueError, match="read_codes reads it"):
        quadir.load("rows.codes")
    with pytest.raises(ValueError, match="read_rows reads them"):
        quadir.Quadir().fit("data.npy")
    with pytest.raises(ValueError, match="got an operator"):
        quadir.solve(quadir.open_device("numpy").spmv(np.eye(2)), np.ones(2), "numpy")


@pytest.mark.parametrize("simulator", ["cocotb", "verilator"])
def test_a_compilers_error_names_the_users_file_and_line(cli, simulator):
    Path("first.v").write_text("module first;\nendmodule\n")
    Path('wr"ap.v').write_text("module wrap;\n\nabsent inner();\nendmodule\n")
    line = f'simulate rows.codes --simulator {simulator} --rtl first.v --rtl wr"ap.v --top wrap'
    assert "wr_ap.v:3" in cli.error(line)
