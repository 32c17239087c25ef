import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir.devices.passes import plan_passes, suited_params
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.golden.weighted_sum import weighted_sum
from tests.host.devices.cases import sum_job


@given(st.integers(1, 7), st.integers(2, 32), st.integers(1, 4), st.integers(2, 32))
def test_passes_fit_the_kernel_and_add_up_exactly(vectors, bits, lanes, table_bits):
    job = sum_job(rows=9, window_bits=4, vectors=vectors, bits=bits)
    params = WeightedSumParams(row_bytes=4, window_bits=4, vectors=lanes, table_bits=table_bits)
    total = np.zeros((9, vectors), np.int64)
    for part in plan_passes(params, job):
        assert part.job.vectors <= lanes
        assert part.job.table_bits <= table_bits
        part.add(weighted_sum(part.job), total)
    np.testing.assert_array_equal(total, weighted_sum(job))


@pytest.mark.parametrize(
    ("vectors", "bits", "lanes", "passes"),
    [(1, 18, 1, 1), (1, 32, 1, 2), (1, 19, 2, 1), (5, 18, 2, 3)],
)
def test_no_pass_is_wasted(vectors, bits, lanes, passes):
    params = WeightedSumParams(row_bytes=4, vectors=lanes)
    assert len(list(plan_passes(params, sum_job(vectors=vectors, bits=bits)))) == passes


@pytest.mark.parametrize(("vectors", "lanes"), [(1, 1), (8, 8), (10, 5), (100, 8)])
def test_a_suited_kernel_shares_vectors_evenly(vectors, lanes):
    params = suited_params(sum_job(vectors=vectors, bits=21))
    assert params == WeightedSumParams(row_bytes=4, vectors=lanes, table_bits=21, port_bits=512)
