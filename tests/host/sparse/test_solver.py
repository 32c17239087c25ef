import numpy as np
import pytest
import scipy.sparse as sp

from quadir import open_device, solve
from quadir.sparse.examples import stencil
from quadir.sparse.solver import ConvergenceError
from tests.host.sparse.cases import scattered, stiffness

GRID = stencil(2000)
SIZE = GRID.shape[0]
CONSTRAINTS = scattered(40, SIZE, seed=1)
SYSTEMS = {
    "stiffness": stiffness(100),
    "grid": GRID,
    "negative definite": -GRID,
    "indefinite": GRID - 0.5 * sp.eye_array(SIZE),
    "saddle point": sp.block_array([[GRID, CONSTRAINTS.T], [CONSTRAINTS, None]]),
    "convection": GRID + 3 * sp.eye_array(SIZE, k=1) - 3 * sp.eye_array(SIZE, k=-1),
    "rotation": sp.eye_array(60, k=1) + sp.eye_array(60, k=-59),
    "unscaled": sp.diags_array(np.logspace(-9, 9, 80)) @ (scattered(80, 80) + sp.eye_array(80)),
    "huge": 1e200 * GRID,
    "one unknown": sp.csr_array([[-3.0]]),
}


def residual(matrix, x, b):
    return np.linalg.norm((b - matrix @ x) / np.abs(b).max()) / np.linalg.norm(b / np.abs(b).max())


@pytest.mark.parametrize("name", SYSTEMS)
def test_meets_the_true_residual(golden, name):
    matrix = SYSTEMS[name]
    b = matrix @ np.random.default_rng(0).standard_normal(matrix.shape[0])
    assert residual(matrix, solve(matrix, b, golden), b) <= 1e-8
    assert golden.last_run.passes > 0


def test_refinement_goes_past_the_products_own_tolerance(golden):
    b = np.random.default_rng(0).standard_normal((SIZE, 1))
    assert residual(GRID, solve(GRID, b, golden, rtol=1e-14), b) <= 1e-14


def test_the_same_solution_on_opencl(golden):
    matrix, b = stiffness(30), np.ones(30)
    with open_device("opencl") as device:
        np.testing.assert_array_equal(solve(matrix, b, device), solve(matrix, b, golden))


def test_zero_gives_zero(golden):
    assert not solve(GRID, np.zeros(SIZE), golden).any()


@pytest.mark.parametrize(
    "matrix", [np.zeros((3, 3)), np.diag([1.0, 0, 2]), np.ones((3, 3)), [[1, 2, 3]] * 3]
)
def test_a_system_with_no_solution_fails_with_the_best_found(golden, matrix):
    b = np.array([1.0, 2, 4])
    with pytest.raises(ConvergenceError, match="short of rtol=1e-08") as caught:
        solve(matrix, b, golden)
    assert caught.value.residual == pytest.approx(
        residual(np.array(matrix), caught.value.x, b), 1e-2
    )


def test_an_unreachable_residual_fails(golden):
    with pytest.raises(ConvergenceError, match="stalled"):
        solve(stiffness(20), np.ones(20), golden, rtol=1e-19)


def test_work_is_bounded(golden):
    with pytest.raises(ConvergenceError, match="ran out of products"):
        solve(GRID, np.ones(SIZE), golden, max_products=10)
    assert golden.last_run.rows <= 10 * SIZE


@pytest.mark.parametrize(
    ("matrix", "b", "options", "message"),
    [
        (np.ones((2, 3)), [1, 1], {}, "square"),
        (np.eye(2), [1, 1, 1], {}, "b must have 2 entries"),
        (np.eye(2), [1, np.nan], {}, r"b\[1\] is nan"),
        (np.eye(2), [1, 1], {"rtol": 0}, "rtol must be"),
        (np.eye(2), [1, 1], {"max_products": 0}, "max_products must be"),
    ],
)
def test_bad_input_is_refused(golden, matrix, b, options, message):
    with pytest.raises(ValueError, match=message):
        solve(matrix, b, golden, **options)
