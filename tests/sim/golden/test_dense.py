"""The golden models against Python's own integers."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.weighted_sum import weighted_sum
from tests.host.devices.cases import row_job, sum_job

shapes = {
    "rows": st.integers(1, 6),
    "row_bytes": st.integers(1, 5),
    "window_bits": st.sampled_from([4, 8]),
    "seed": st.integers(0, 99),
}


def lookups(job, row):
    word = int.from_bytes(row.tobytes(), "little")
    windows = [(word >> w * job.window_bits) % (1 << job.window_bits) for w in range(job.windows)]
    return [sum(int(table[w, level]) for w, level in enumerate(windows)) for table in job.tables]


def test_the_low_nibble_is_the_first_window():
    tables = np.array([[np.arange(16), 100 * np.arange(16)]], np.int32)
    assert weighted_sum(WeightedSumJob(tables, np.array([[0x21]], np.uint8))).tolist() == [[201]]


@given(st.builds(sum_job, vectors=st.integers(1, 3), bits=st.integers(2, 32), **shapes))
def test_weighted_sums_are_exact(job):
    assert weighted_sum(job).tolist() == [lookups(job, row) for row in job.codes]


@given(st.builds(row_job, rank=st.integers(1, 4), bits=st.integers(8, 31), **shapes))
def test_rows_are_exact_and_round_down(job):
    latent = np.array([lookups(job, row) for row in job.codes], object)
    assert reconstruct(job).tolist() == (latent @ job.basis.astype(object) >> job.shift).tolist()


def test_rows_past_the_first_block_are_right():
    job = sum_job(rows=40_000)
    assert weighted_sum(job)[-1].tolist() == lookups(job, job.codes[-1])
    job = row_job(rows=600, columns=2000)
    last = np.array(lookups(job, job.codes[-1])) @ job.basis >> job.shift
    np.testing.assert_array_equal(reconstruct(job)[-1], last)
