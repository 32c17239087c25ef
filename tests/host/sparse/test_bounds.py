import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from quadir import open_device
from quadir.sparse.accuracy import Reference
from quadir.sparse.examples import many_valued, power_law, stencil
from tests.host.sparse.cases import assert_bounds, badly_scaled, scattered, stiffness


@settings(max_examples=500)
@given(badly_scaled(), st.sampled_from([1e-6, 1e-6, 0.5, 1e-3, 2e-8, 1e-9, 1e-12]))
def test_both_bounds_hold_however_badly_scaled(case, tol):
    matrix, x = case
    with open_device("numpy") as device:
        assert_bounds(matrix, x, device.spmv(matrix, tol=tol) @ x, tol)


def test_the_exact_check_notices_either_bound_missed():
    matrix = np.diag([1.0, 1e-9])
    with pytest.raises(AssertionError, match="row 1"):
        assert_bounds(matrix, [1.0, 1.0], [1.0, 0.0], 1e-6)
    with pytest.raises(AssertionError):
        assert_bounds([[1.0, 1e-9]], [0.0, 1.0], [0.0], 1e-6)


@pytest.mark.parametrize("tol", [1e-6, 1e-12])
def test_unit_vectors_recover_every_entry(golden, tol):
    matrix = scattered(30, 20, decades=12)
    recovered = golden.spmv(matrix, tol=tol) @ np.eye(20)
    misses = np.abs(recovered - matrix.toarray()).sum(axis=0)
    assert (misses <= tol * abs(matrix).sum(axis=0)).all()


@pytest.mark.parametrize("column", [0.0, 1e-30, 5e-324])
def test_a_huge_entry_on_an_empty_or_tiny_column(golden, column):
    matrix = np.array([[0.3, 0.7, column], [0.0, 0.0, 0.0], [1 / 3, -0.1, 0.0]])
    x = np.array([np.pi, -np.e, 1e25])
    assert_bounds(matrix, x, golden.spmv(matrix) @ x, 1e-6)
    assert golden.last_run.passes == 1 or column


@pytest.mark.parametrize("tol", [1e-6, 1e-12])
@pytest.mark.parametrize("values", ["equal", "two", "different", "one huge"])
def test_long_rows_cannot_overflow(golden, values, tol):
    size = 150_000
    rng = np.random.default_rng(0)
    row = {
        "equal": np.full(size, 0.1),
        "two": np.resize([0.1, 1 / 3], size),
        "different": rng.uniform(0.5, 1, size),
        "one huge": np.r_[3e4, rng.uniform(0.5, 1, size - 1)],
    }[values]
    matrix, x = sp.csr_array([row, row[::-1] * 1e-7]), np.full(size, 1 - 2.0**-40)
    operator = golden.spmv(matrix, tol=tol)
    for one in operator.passes(x):
        integers = one.part.matrix
        sums = np.r_[0, np.abs(integers.values.astype(np.int64)).cumsum()][integers.indptr]
        assert np.diff(sums).max() <= 2**32
    assert max(Reference(matrix, x).errors(operator @ x)) <= tol


@pytest.mark.parametrize(
    "matrix",
    [stencil(200_000), power_law(200_000), many_valued(200_000), stiffness(2000)],
    ids=["stencil", "power law", "many values", "stiffness"],
)
@pytest.mark.parametrize(("tol", "most_passes"), [(1e-6, 1), (1e-12, 3)])
def test_an_ordinary_x_takes_few_passes(golden, matrix, tol, most_passes):
    operator = golden.spmv(matrix, tol=tol)
    for x in np.random.default_rng(1).standard_normal((3, matrix.shape[1])):
        assert max(Reference(matrix, x).errors(operator @ x)) <= tol
        assert golden.last_run.passes <= most_passes


def test_a_result_does_not_depend_on_earlier_calls(golden):
    matrix, x = scattered(40, 40, decades=9), np.random.default_rng(0).standard_normal(40)
    operator = golden.spmv(matrix)
    first = operator @ x
    operator @ np.eye(40)
    assert golden.last_run.passes > 40
    np.testing.assert_array_equal(operator @ x, first)


def test_measured_errors_are_those_of_the_two_bounds():
    reference = Reference(sp.csr_array([[3.0, -1.0], [0.0, 0.5]]), np.array([1.0, -2.0]))
    assert reference.errors(np.array([5.0, -1.0])) == (0, 0)
    assert reference.errors(np.array([5.5, -0.75])) == (0.25, 0.75 / 6)
