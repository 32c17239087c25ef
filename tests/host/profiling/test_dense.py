import json

import numpy as np
import pytest

from quadir import open_device
from quadir.devices.opencl.device import DEFAULT_CHUNK_BYTES
from quadir.profiling.dense import profile_reconstruct, profile_weighted_sum
from quadir.profiling.opencl import SWEPT_CHUNK_BYTES
from quadir.profiling.timing import Timing, measure
from tests.host.devices.cases import random_codec, random_codes

CODEC = random_codec(columns=37)
CODES = random_codes(300, 4)


def test_a_timing_reports_its_median_and_spread():
    report = Timing((4.0, 1.0, 2.0)).report(rows=10)
    assert report["rows_per_second"] == 5
    assert (report["seconds"], report["spread"]) == ({"median": 2, "min": 1, "max": 4}, 1.5)


def test_the_warm_up_is_neither_timed_nor_checked():
    results = iter([100, 1, 2])
    timing = measure(lambda: next(results), repeats=2, check=int)
    assert (len(timing.samples), timing.mismatches) == (2, 3)


@pytest.mark.parametrize("staged", [False, True])
def test_an_opencl_profile_has_its_yardsticks(staged):
    with open_device("opencl", staged=staged) as device:
        report = profile_weighted_sum(device, CODEC, CODES, np.ones((37, 3)), rows=1000, repeats=2)
        assert device.chunk_bytes == DEFAULT_CHUNK_BYTES
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert (report["rows"], report["vectors"], report["mismatches"]) == (1000, 3, 0)
    assert report["bytes_per_second"] == pytest.approx(4 * report["rows_per_second"])
    assert report["stage_seconds"]["kernel"] > 0
    assert ("upload" in report["stage_seconds"]) == ("page_locked" in report) == staged
    assert tuple(step["chunk_bytes"] for step in report["chunk_sweep"]) == SWEPT_CHUNK_BYTES
    assert report["copy"]["direction"] == "download"
    assert report["float32"]["bytes_per_row"] == 4 * 37


@pytest.mark.parametrize("name", ["numpy", "opencl"])
def test_reconstruction_is_profiled(name):
    report = profile_reconstruct(open_device(name), CODEC, CODES, rows=700, repeats=1)
    assert (report["kernel"], report["rank"], report["mismatches"]) == ("reconstruct", 6, 0)
    assert ("copy" in report) == (name == "opencl")


def test_a_gateware_profile_counts_cycles():
    with open_device("amaranth", port_bits=32) as device:
        report = profile_weighted_sum(device, random_codec(4, 4), CODES, rows=400, repeats=1)
    assert report["mismatches"] == 0
    assert 0.8 < report["simulation"]["rows_per_cycle"] < 1


def test_a_wrong_result_is_counted(monkeypatch):
    device = open_device("numpy")
    honest = device._weighted_sum

    def faulty(job):
        sums = honest(job)
        sums[-1] += 1
        return sums

    monkeypatch.setattr(device, "_weighted_sum", faulty)
    assert profile_weighted_sum(device, CODEC, CODES, rows=1000, repeats=3)["mismatches"] == 3


@pytest.mark.parametrize("options", [{"rows": 0}, {"rows": 10**12}, {"repeats": 0}])
def test_bad_sizes_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        profile_weighted_sum(open_device("numpy"), CODEC, CODES, **options)
