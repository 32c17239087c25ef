import numpy as np
import pytest

from quadir import open_device
from quadir.devices.gateware import GatewareDevice
from quadir.devices.passes import suited_params
from quadir_hw.link import LinkError
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.weighted_sum import weighted_sum
from quadir_sim.links import SIMULATORS, open_link
from tests.host.devices.cases import random_codec, random_codes, row_job, sum_job

NARROW = WeightedSumParams(row_bytes=4, window_bits=4, vectors=2, port_bits=32)


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_floats_are_identical_to_the_golden_models(simulator):
    codec, codes = random_codec(2, 4, rank=3, columns=5), random_codes(70, 2)
    weights = np.random.default_rng(0).normal(size=(5, 2))
    with open_device(simulator, port_bits=64, stall=0.3, gap=0.3) as device:
        scores, rows = device.weighted_sum(codec, codes, weights), device.reconstruct(codec, codes)
    with open_device("numpy") as golden:
        np.testing.assert_array_equal(scores, golden.weighted_sum(codec, codes, weights))
        np.testing.assert_array_equal(rows, golden.reconstruct(codec, codes))


def test_cycles_count_table_loading_apart():
    with open_device("amaranth") as device:
        runs = []
        for rows in (128, 384):
            device.run_weighted_sum(sum_job(rows, row_bytes=16, window_bits=4))
            runs.append(device.last_run)
        assert device.params.port_bits == 512
    short, long = runs
    assert long.stream_cycles - short.stream_cycles == (long.bytes_in - short.bytes_in) / 64 == 64
    assert 32 < short.stream_cycles < 32 + device.params.latency + 16
    assert short.table_cycles == long.table_cycles >= 16
    assert long.cycles == long.table_cycles + long.stream_cycles


def test_a_fixed_kernel_takes_more_vectors_and_wider_tables_in_passes():
    job = sum_job(rows=9, window_bits=4, vectors=3, bits=32)
    with open_device("amaranth", params=NARROW) as device:
        device.run_weighted_sum(sum_job(rows=9, window_bits=4, vectors=2))
        one = device.last_run
        np.testing.assert_array_equal(device.run_weighted_sum(job), weighted_sum(job))
        assert (device.last_run.passes, device.last_run.cycles) == (3, 3 * one.cycles)
        assert device.last_run.rows == 9


def test_the_job_is_fitted_to_what_the_design_says_it_is():
    job = sum_job(rows=9, window_bits=4, vectors=3)
    with GatewareDevice("board", lambda suited: open_link("amaranth", NARROW)) as device:
        np.testing.assert_array_equal(device.run_weighted_sum(job), weighted_sum(job))
        assert device.params == NARROW


def test_a_fixed_kernel_refuses_other_rows_and_kernels():
    with open_device("amaranth", params=NARROW) as device:
        with pytest.raises(ValueError, match=r"takes 32-bit rows in 4-bit .* have 40-bit rows"):
            device.run_weighted_sum(sum_job(row_bytes=5, window_bits=4))
        with pytest.raises(ValueError, match="in 8-bit windows"):
            device.run_weighted_sum(sum_job())
        with pytest.raises(ValueError, match="holds the weighted_sum kernel, but this job needs"):
            device.run_reconstruct(row_job())


def test_a_fixed_kernel_takes_a_smaller_codec_and_refuses_a_larger():
    params = ReconstructParams(row_bytes=2, window_bits=4, max_rank=3, max_columns=5, port_bits=32)
    smaller = row_job(rows=5, window_bits=4, rank=2, columns=3)
    with open_device("amaranth", params=params) as device:
        with pytest.raises(ValueError, match="max_rank"):
            device.reconstruct(random_codec(2, 4, rank=4, columns=5), random_codes(5, 2))
        np.testing.assert_array_equal(device.run_reconstruct(smaller), reconstruct(smaller))


def test_a_codec_too_large_for_any_chip_is_refused_before_a_build():
    codec = random_codec(row_bytes=128, rank=500, columns=500)
    with pytest.raises(ValueError, match="max_rank"):
        open_device("verilator").reconstruct(codec, random_codes(5, 128))


def test_links_are_reused_reopened_after_a_failure_and_all_closed():
    links = []

    def opened(params):
        links.append(open_link("amaranth", params))
        return links[-1]

    jobs = [sum_job(rows=3, row_bytes=size, window_bits=4) for size in range(1, 6)]
    with GatewareDevice("board", opened, port_bits=32) as device:
        for job in (jobs[0], jobs[1], jobs[0]):
            device.run_weighted_sum(job)
        assert len(links) == 2
        links[0].close()
        with pytest.raises(LinkError):
            device.run_weighted_sum(jobs[0])
        np.testing.assert_array_equal(device.run_weighted_sum(jobs[0]), weighted_sum(jobs[0]))
        for job in jobs:
            device.kernel_for(suited_params(job, 32))
    for link in links:
        with pytest.raises(LinkError, match="closed"):
            link.reset()


def test_waves_are_written_when_the_device_closes(tmp_path):
    with open_device("amaranth", params=NARROW, waves=tmp_path / "run.vcd") as device:
        device.run_weighted_sum(sum_job(rows=2, window_bits=4))
    assert "$enddefinitions" in (tmp_path / "run.vcd").read_text()
