from pathlib import Path

import pytest
import scipy.sparse

from quadir import open_device
from quadir.cli.select import collect as collect_command
from quadir.selection.labels import LabelFolder
from quadir.sparse.examples import stencil
from tests.host.selection.cases import invented_labels, real_folder


@pytest.fixture
def grid(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    scipy.sparse.save_npz("grid.npz", matrix := stencil(10**6), compressed=False)
    return matrix


def test_select_gives_the_format_with_probabilities(cli, grid):
    report = cli.report("select grid.npz")
    assert (report["format"], report["matrix"]["nonzeros"]) == ("dia", grid.nnz)
    assert f"dia {report['probabilities']['dia']:.0%}" in cli.text("select grid.npz")
    assert "OpenCL devices only" in cli.error("select grid.npz --device numpy")


def test_a_billion_columns_get_an_answer_but_no_x(cli):
    banner = "%%MatrixMarket matrix coordinate real general"
    Path("wide.mtx").write_text(f"{banner}\n2 1000000000 2\n1 1 1\n2 1000000000 2\n")
    assert cli.report("select wide.mtx")["format"] == "csr"
    assert "an entry for every hundred" in cli.error("spmv wide.mtx")


def test_collect_times_real_derived_and_generated_matrices(cli, tmp_path):
    report = cli.report(f"select collect {real_folder(tmp_path)} --count 6 --nonzeros 2000")
    assert (report["labels"], report["generated"], sum(report["fastest"].values())) == (6, 3, 6)
    assert any("data.npy" in reason for reason in report["left_out"])
    assert "from 1 to 100,000" in cli.error("select collect --count 100001")
    assert "No such file" in cli.error("select collect nowhere")


def test_train_then_evaluate_with_transfer(cli, grid):
    LabelFolder("first").add(0, invented_labels(), {"device": "<b>first"})
    LabelFolder("second").add(0, invented_labels(ell=0.4)[:120], {"device": "second"})
    cli.text("select train first --kinds features tree --out own")
    report = cli.report("select evaluate first --selectors own --transfer second --out out")

    scores = report["held_out"]["all"]["selectors"]
    assert list(scores) == ["always CSR", "features", "tree", "second timing run"]
    assert scores["features"]["slowdown"] < scores["tree"]["slowdown"]
    assert report["against_tree"]["features"]["mean"] > 1
    curves = report["transfer"]["curves"]["features"]
    assert {each["method"] for each in curves} == {"unchanged", "from scratch", "continuous", "top"}
    assert curves[-1]["slowdown"] < curves[0]["slowdown"]
    page = Path("out/report.html").read_text()
    assert page.count("data:image/svg") == 4
    assert "<b>first" not in page

    cli.text("select train second --evolve continuous --selectors own --out evolved")
    assert "second" in cli.report("select grid.npz --model evolved/features.selector")["basis"]
    assert "from scratch" in cli.error("select train second --evolve top --kinds tree")
    assert "holds no labels" in cli.error("select evaluate own")
    assert "holds no selector" in cli.error("select evaluate first --selectors first")


def test_an_adapted_selector_is_used_until_it_is_reset(cli, grid, monkeypatch):
    def on_a_device_that_loves_coo(device, corpus, count, folder):
        folder.path.mkdir(parents=True, exist_ok=True)
        return invented_labels(coo=0.2)[:count]

    def formats():
        with open_device("opencl") as device:
            return cli.report("select grid.npz")["format"], device.spmv(grid).format

    monkeypatch.setattr(collect_command, "collect", on_a_device_that_loves_coo)
    report = cli.report("select adapt --count 200")
    assert report["kept"] == "adapted"
    assert formats() == ("coo", "coo")
    assert "the adapted selector" in cli.text("select grid.npz")
    assert cli.report("select grid.npz --model features")["format"] == "dia"

    Path(report["wrote"][0]).write_bytes(b"cut short")
    assert "adapt --reset" in cli.error("select grid.npz")
    cli.text("select adapt --reset")
    assert formats() == ("dia", "dia")
