import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from quadir.devices import spmv as spmv_devices
from quadir_hw.spmv.job import FORMATS
from tests.host.sparse.cases import assert_bounds, scattered
from tests.hw.spmv.cases import arrow

MATRIX = scattered(30, 20, decades=3)
X = np.random.default_rng(0).standard_normal(20)
UNIT = "--kernel spmv --port-bits 64 --lanes 4 --tile-columns 32 --table-entries 8"


@pytest.fixture(autouse=True)
def files(cli):
    scipy.io.mmwrite("a.mtx", MATRIX)
    np.savetxt("x.csv", X, "%.17g")


def test_spmv_writes_y_a_report_and_a_picture(cli):
    report = cli.report("spmv a.mtx --x x.csv --tol 1e-10 --format coo --device numpy --out out")
    assert_bounds(MATRIX, X, np.load("out/y.npy"), 1e-10)
    assert json.loads(Path("out/report.json").read_text()) == report
    assert Path("out/matrix.png").read_bytes().startswith(b"\x89PNG")
    assert "bits a nonzero as" in Path("out/report.html").read_text()
    assert (report["format"], report["matrix"]["nonzeros"]) == ("coo", MATRIX.nnz)
    assert tuple(report["formats"]) == FORMATS
    for entry in report["formats"].values():
        assert entry["bits_per_nonzero"] == 8 * entry["stream_bytes"] / MATRIX.nnz
        assert entry["cycles"] > entry["stream_bytes"] / 64
        assert 0 < entry["error"] <= 1e-10


def test_x_may_be_left_out_or_be_several_vectors_in_matrix_market(cli):
    assert "x is all ones" in cli.text("spmv a.mtx --device numpy")
    assert_bounds(MATRIX, np.ones(20), np.load("quadir-out/spmv/y.npy"), 1e-6)
    scipy.io.mmwrite("x.mtx", np.column_stack([X, X**2]))
    cli.text("spmv a.mtx --x x.mtx --device numpy --out out")
    assert_bounds(MATRIX, X**2, np.load("out/y.npy")[:, 1], 1e-6)


def test_a_format_that_would_pad_is_reported_or_if_asked_for_refused(cli):
    sp.save_npz("arrow.npz", arrow(3000))
    assert "use csr" in cli.report("spmv arrow.npz --device numpy")["formats"]["ell"]["refused"]
    assert "use csr" in cli.error("spmv arrow.npz --format ell --device numpy")


def test_an_empty_matrix_and_a_note_on_how_a_file_was_read(cli):
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 0\nthe end\n")
    assert "was left out" in cli.text("spmv a.mtx --device numpy --out out")
    assert np.load("out/y.npy").tolist() == [0, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("spmv a.mtx --x w.npy", "each vector needs 20 values"),
        ("spmv a.mtx --tol 0", "tol must be"),
        ("spmv missing.mtx", "missing.mtx: No such file"),
        ("spmv x.csv", "no Matrix Market banner"),
        ("spmv huge.npz", "too large for float64"),
        ("generate --kernel spmv a.mtx --formats csr --format dia", "built without dia"),
        ("generate --lanes 4", "needs --kernel spmv"),
    ],
)
def test_errors_are_one_line_and_leave_nothing(cli, line, message):
    sp.save_npz("huge.npz", sp.csr_array([[1e308, 1e308]]))
    assert message in cli.error(f"{line} --out out")
    assert not Path("out").exists()


def test_a_wrong_product_fails_the_command(cli, monkeypatch):
    right = spmv_devices.spmv
    monkeypatch.setattr(spmv_devices, "spmv", lambda matrix, x: right(matrix, x) // 2)
    assert "miss the tolerance" in cli.error("spmv a.mtx --device numpy")


def test_generate_takes_the_units_parameters(cli):
    parameters = cli.report(f"generate {UNIT} --formats dia,csr")["gateware"]["parameters"]
    assert (parameters["lanes"], parameters["formats"]) == (4, ["csr", "dia"])


def test_simulate(cli):
    simulation = cli.report(f"simulate {UNIT} a.mtx --simulator verilator")["simulation"]
    assert simulation["mismatches"] == 0
    assert simulation["nonzeros_per_clock"] == MATRIX.nnz / simulation["cycles"]


def test_packed_replies_give_y_by_the_stated_formula(cli):
    cli.text(f"pack {UNIT} a.mtx --x x.csv --tol 1e-12 --format coo --out out")
    meaning, index = (json.loads(Path(f"out/{n}.json").read_text()) for n in ("results", "vectors"))
    words = np.fromfile("out/replies.bin", np.int64)
    starts = np.cumsum([0, *index["replies"]["packet_bytes"][:-1]]) // 8
    terms = [
        words[start:][: packet["sums"]] * 2.0 ** packet["exponent"]
        for start, packet in zip(starts, meaning["packets"], strict=True)
    ]
    terms = np.concatenate(terms) * np.fromfile("out/scales.bin")
    y = np.bincount(np.fromfile("out/targets.bin").astype(int), terms, meaning["rows"])
    assert_bounds(MATRIX, X, y, 1e-12)


def test_profile_checks_what_it_timed(cli):
    stream = cli.report("profile --kernel spmv a.mtx --device opencl")["stream"]
    assert stream["mismatches"] == 0
    assert stream["nonzeros_per_second"] == MATRIX.nnz / stream["seconds"]["median"]


def test_a_format_that_only_opencl_accepts_is_run_and_reported(cli):
    matrix = sp.eye_array(10_000, format="lil")
    matrix[:16, :200] = 1
    scipy.io.mmwrite("b.mtx", matrix)
    report = cli.report("spmv b.mtx --format ell --device opencl --out out")
    assert report["formats"]["ell"]["refused"].startswith("on gateware")
    np.testing.assert_array_equal(np.load("out/y.npy"), matrix.sum(axis=1))
