import copy
import ctypes
import mmap
import multiprocessing
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir import open_device
from quadir.devices.opencl.runtime import OpenCLError
from quadir.scoring import ScoreTables
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.weighted_sum import weighted_sum
from tests.host.devices.cases import random_codec, random_codes, row_job, sum_job


def as_discrete(**options):
    """The CPU runtime on every path that a GPU takes: staging, and one row per work-item."""
    device = open_device("opencl", staged=True, **options)
    device.runtime = copy.copy(device.runtime)
    device.runtime.is_cpu = device.runtime.permutes_bytes = False
    return device


@pytest.fixture(scope="module", params=["in place", "discrete"])
def device(request):
    with open_device("opencl") if request.param == "in place" else as_discrete() as opened:
        yield opened


@pytest.mark.parametrize(
    ("row_bytes", "window_bits", "vectors", "bits"),
    [(1, 8, 1, 32), (32, 8, 1, 18), (77, 8, 1, 32), (13, 4, 2, 32), (3, 4, 7, 18), (9, 8, 35, 26)],
)
def test_weighted_sums_match_the_golden_model(device, row_bytes, window_bits, vectors, bits):
    for rows in (1, 2500):
        job = sum_job(rows, row_bytes, window_bits, vectors, bits)
        np.testing.assert_array_equal(device.run_weighted_sum(job), weighted_sum(job), strict=True)


@pytest.mark.parametrize("permutes", [True, False])
@pytest.mark.parametrize(
    ("row_bytes", "window_bits", "bits"),
    [(1, 8, 31), (13, 8, 24), (16, 4, 24), (32, 8, 18), (33, 8, 25), (256, 8, 23), (257, 8, 23)],
)
def test_one_vector_is_exact_and_reads_nothing_past_the_codes(
    row_bytes, window_bits, bits, permutes
):
    """On a CPU with AVX-512 VBMI, whole blocks of 64 rows take another path than the rest."""
    with open_device("opencl") as device:
        device.runtime = copy.copy(device.runtime)
        device.runtime.permutes_bytes &= permutes
        for rows in (63, 64, 78, 79, 2048, 4200):
            job = sum_job(rows, row_bytes, window_bits, 1, bits)
            job = WeightedSumJob(job.tables, before_a_guard_page(job.codes))
            np.testing.assert_array_equal(device.run_weighted_sum(job), weighted_sum(job))


def before_a_guard_page(codes):
    size = -(-codes.size // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    placed = memory[size - codes.size : size].reshape(codes.shape)
    placed[:] = codes
    return placed


@pytest.mark.parametrize(
    ("rank", "columns", "bits"), [(1, 1, 8), (20, 531, 18), (3, 16, 26), (3, 21, 31)]
)
def test_rows_match_the_golden_model(device, rank, columns, bits):
    for rows in (1, 131):
        job = row_job(rows, 3, 4, rank, columns, bits)
        np.testing.assert_array_equal(device.run_reconstruct(job), reconstruct(job), strict=True)


@given(st.integers(1, 200), st.integers(1, 1000), st.booleans(), st.integers(0, 7))
def test_any_chunk_size_and_alignment_gives_the_same_results(rows, chunk_bytes, staged, skew):
    job, rows_job = sum_job(rows, row_bytes=32), row_job(rows, 3, 4, 20)
    codes = np.empty(job.codes.size + skew, np.uint8)[skew:].reshape(job.codes.shape)
    codes[:] = job.codes
    with open_device("opencl", chunk_bytes=chunk_bytes, staged=staged) as device:
        sums = device.run_weighted_sum(WeightedSumJob(job.tables, codes))
        np.testing.assert_array_equal(sums, weighted_sum(job))
        np.testing.assert_array_equal(device.run_reconstruct(rows_job), reconstruct(rows_job))


@pytest.mark.parametrize("float64", [True, False])
def test_floats_are_identical_with_or_without_doubles_on_the_device(float64):
    codec, codes, weights = random_codec(), random_codes(300, 4), np.arange(11.0)
    with as_discrete(chunk_bytes=1000) as device, open_device("numpy") as golden:
        device.runtime.has_float64 = float64
        for method, arguments in [("weighted_sum", [weights]), ("reconstruct", [])]:
            got, wanted = (getattr(on, method)(codec, codes, *arguments) for on in (device, golden))
            np.testing.assert_array_equal(got, wanted)


def test_only_pageable_memory_is_staged():
    tables, codes = ScoreTables.from_codec(random_codec(), np.ones(11)), random_codes(900_000, 4)
    expected = open_device("numpy").score(tables, codes)
    with open_device("opencl", staged=True, chunk_bytes=4 << 20) as device:
        np.testing.assert_array_equal(device.score(tables, codes), expected)
        assert set(device.last_run.stages) == {"staging", "upload", "kernel", "download"}
        locked, out = device.page_locked(codes), device.page_locked(np.zeros_like(expected))
        device.score(tables, locked, out)
        assert set(device.last_run.stages) == {"upload", "kernel", "download"}
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("staged", [False, True])
def test_codes_are_not_copied_whole(staged):
    tables, codes = ScoreTables.from_codec(random_codec(), np.ones(11)), random_codes(2**20, 4)
    out = np.empty((len(codes), 1))
    with open_device("opencl", staged=staged, chunk_bytes=1 << 18) as device:
        device.score(tables, codes[:1])
        tracemalloc.start()
        device.score(tables, codes, out)
        device.score(tables, codes[::-1], out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < codes.nbytes / 4


def test_a_forked_process_is_refused_and_does_not_hang():
    open_device("opencl").run_weighted_sum(sum_job(row_bytes=32))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(OpenCLError, match="spawn"):
            pool.apply_async(open_device, ["opencl"]).get(60)


def test_a_repeated_call_builds_nothing(monkeypatch):
    open_device("opencl").run_weighted_sum(sum_job(row_bytes=32))
    monkeypatch.delattr("pyopencl.Program")
    job = sum_job(rows=77, row_bytes=32, seed=1)
    np.testing.assert_array_equal(open_device("opencl").run_weighted_sum(job), weighted_sum(job))


@pytest.mark.parametrize("staged", [False, True])
def test_the_device_survives_a_failure_in_mid_stream(staged):
    class Failing:
        width, dtype, launches = 1, np.int64, 0

        def launch(self, rows, queue, source, target):
            self.launches += 1
            device.runtime.constant(np.empty(1 if self.launches < 3 else 0))
            return []

    job = sum_job(row_bytes=32)
    with open_device("opencl", staged=staged, chunk_bytes=64) as device:
        with pytest.raises(OpenCLError, match="INVALID_BUFFER_SIZE"):
            device.stream(Failing(), job.codes)
        np.testing.assert_array_equal(device.run_weighted_sum(job), weighted_sum(job))
