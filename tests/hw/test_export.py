import hashlib
import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from quadir_hw.export import export_files
from quadir_hw.generated import generated_verilog
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.design import Design
from quadir_sim.links import open_link
from tests.hw.dense import check_job, random_job

SUM = WeightedSumParams(row_bytes=3, window_bits=4, port_bits=64)
SIZES = {"row_bytes": 2, "window_bits": 4, "max_rank": 3, "max_columns": 5, "port_bits": 64}
FOLDED = ReconstructParams(**SIZES, multipliers=5)
SMALLEST = ReconstructParams(
    **SIZES | {"max_rank": 1, "max_columns": 1, "latent_bits": 4, "basis_bits": 2}
)


def test_files_are_the_same_in_any_process_and_name_no_path(tmp_path):
    script = (
        "import json; from quadir_hw.export import export_files;"
        "from quadir_hw.reconstruct.params import ReconstructParams;"
        f"print(json.dumps(export_files({FOLDED!r}, 'rows')))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "XDG_CACHE_HOME": str(tmp_path)}
    other = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    files = export_files(FOLDED, "rows")
    assert json.loads(other) == files
    assert not re.search(r"\.py\b|\w/\w", "".join(files.values()))


def test_a_repeated_export_elaborates_nothing(monkeypatch):
    files = export_files(SUM, "score")
    assert export_files(SUM, "other") != files
    monkeypatch.setattr("quadir_hw.verilog.component_verilog", None)
    assert export_files(SUM, "score") == files


def test_a_process_older_than_the_generators_files_shares_no_verilog(monkeypatch):
    files = export_files(SUM, "score")
    with monkeypatch.context() as patch:
        patch.setattr("quadir_hw.generated.IMPORTED_AT", 0.0)
        patch.setattr("quadir_hw.shells.axi_stream.AxiStreamShell", lambda params: None)
        patch.setattr("quadir_hw.verilog.component_verilog", lambda shell, name: "outdated")
        assert export_files(SUM, "score")["score.v"].endswith("outdated")
    assert export_files(SUM, "score") == files


def test_the_manifest_describes_the_verilog():
    files = export_files(SUM, "score")
    manifest = json.loads(files["score.json"])
    assert WeightedSumParams(**manifest["parameters"]) == SUM
    assert (manifest["top"], manifest["latency"]) == ("score", SUM.latency)
    assert manifest["verilog_sha256"] == hashlib.sha256(files["score.v"].encode()).hexdigest()
    ports = re.search(r"^module score\((.*?)\);", files["score.v"], re.MULTILINE)[1].split(", ")
    signals = manifest["interface"]["signals"]
    streams = [f"{side}_axis_{signal}" for side in "sm" for signal in signals]
    assert sorted(ports) == sorted(["aclk", "aresetn", *streams])


def test_the_core_file_keeps_a_name_that_yaml_would_read_as_false():
    files = export_files(SUM, "no")
    first_line, _, rest = files["no.core"].partition("\n")
    core = yaml.safe_load(rest)
    assert first_line == "CAPI=2:"
    assert core["targets"]["default"]["toplevel"] == "no"
    assert core["filesets"]["rtl"]["files"] == ["no.v"]


def test_two_kernels_share_a_design():
    texts = {"a": generated_verilog(SUM, "a"), "a_kernel": generated_verilog(FOLDED, "a_kernel")}
    for name, text in texts.items():
        modules = re.findall(r"^module (\S+?)\s*\(", text, re.MULTILINE)
        assert len(modules) > 5
        assert all(re.fullmatch(rf"{name}(__\w+)?", module) for module in modules)
    with open_link("cocotb", Design("".join(texts.values()), "a", SUM.port_bits)) as link:
        check_job(link, SUM, random_job(SUM, 10))


@pytest.mark.parametrize(
    "name", ["", "1st", "a b", "a-b", "../a", "a__b", "a_", "é", "a\n", "a" * 65, "wire", "logic"]
)
def test_a_name_that_is_no_plain_identifier_is_refused(name):
    with pytest.raises(ValueError, match=f"module name .* got {re.escape(repr(name))}"):
        export_files(SUM, name)


@pytest.mark.parametrize("params", [SUM, FOLDED, SMALLEST], ids=["sum", "folded", "smallest"])
def test_one_clock_of_reset_is_all_that_a_design_needs(params):
    text = generated_verilog(params, "bare")
    assert not re.search(r"\binitial\b|always @\*|\[-1:0\]", text)
    text, registers = re.subn(r"^(\s*reg .*) = .*;$", r"\1;", text, flags=re.MULTILINE)
    assert registers > 20
    with open_link("cocotb", Design(text, "bare", params.port_bits), gap=0.3, stall=0.3) as link:
        check_job(link, params, random_job(params, 21))
