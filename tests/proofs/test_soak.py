"""A short soak, so that `make soak` keeps working and can fail."""

import json
from dataclasses import replace

import pytest

from tests.proofs import soak, workload
from tests.proofs.battery import SMALL, Battery


@pytest.mark.parametrize("kernel", SMALL)
def test_the_battery_and_a_short_soak_pass(kernel):
    Battery(SMALL[kernel]).run(SMALL[kernel])
    counts = soak.soak_seed(SMALL[kernel], seed=0, cycles=300_000)
    assert counts["cycles"] >= 300_000


def test_a_wrong_golden_model_fails_the_soak_while_mutants_are_caught(tmp_path, monkeypatch):
    def spoilt_job(*arguments):
        job = workload.random_job(*arguments)
        return replace(job, replies=[reply ^ 1 for reply in job.replies])

    monkeypatch.setattr(soak, "random_job", spoilt_job)
    monkeypatch.setitem(soak.WIDEST_AND_NARROWEST, "weighted_sum", [])
    options = ["--kernel", "weighted_sum", "--seeds", "1", "--mutations", "10"]
    assert soak.main(["--out", str(tmp_path), *options]) == 1
    report = json.loads((tmp_path / "weighted_sum.json").read_text())
    assert "seed 0" in report["failures"][0]
    assert len(report["mutations"]) == 10
    assert report["caught"] >= 7
