import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse import linalg

from quadir.sparse.examples import power_law, stencil
from quadir_hw.spmv.job import FORMATS
from tests.host.sparse.cases import assert_bounds, scattered, stiffness

SMALL = np.array([[1, 0, 2], [0, 0, 0], [0, 3, 4], [5, 0, 0]])
KINDS = [
    getattr(sp, f"{name}_{kind}")
    for name in ("csr", "csc", "coo", "bsr", "dia", "lil", "dok")
    for kind in ("array", "matrix")
]


def random(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def relative(value, reference):
    return np.linalg.norm(value - reference) / np.linalg.norm(reference)


@pytest.mark.parametrize("kind", [*KINDS, np.array])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_takes_any_sparse_array(golden, kind, dtype):
    operator = golden.spmv(kind(SMALL.astype(dtype)))
    assert isinstance(operator, linalg.LinearOperator)
    assert (operator.shape, operator.dtype) == ((4, 3), np.float64)
    np.testing.assert_allclose(operator @ [1, 2, 3], SMALL.astype(dtype) @ [1, 2, 3], rtol=1e-6)


def test_duplicates_are_summed_without_wrapping_and_the_input_is_left_alone(golden):
    arrays = np.array([100, 7, 100, 0], np.int8), np.array([1, 0, 1, 0]), np.array([0, 3, 4])
    for matrix in (sp.csr_array(arrays), sp.csr_array(arrays).tocoo()):
        operator = golden.spmv(matrix)
        assert matrix.data.tolist() == [100, 7, 100, 0]
        np.testing.assert_allclose(operator @ [0, 1], [200, 0], rtol=1e-6)


def test_later_changes_to_the_matrix_do_not_reach_the_operator(golden):
    matrix = sp.csr_array(SMALL.astype(float))
    operator = golden.spmv(matrix)
    matrix.data[:] = 0
    np.testing.assert_allclose(operator.T @ np.ones(4), SMALL.sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 2)])
@pytest.mark.parametrize("format", ["auto", *FORMATS])
def test_empty_matrices(golden, shape, format):
    operator = golden.spmv(sp.csr_array(shape), format)
    np.testing.assert_array_equal(operator @ np.ones(shape[1]), np.zeros(shape[0]), strict=True)


def test_the_transpose_has_bounds_of_its_own(golden):
    matrix, x = scattered(30, 20, decades=9), random(30)
    operator = golden.spmv(matrix)
    for y in (operator.T @ x, operator.H @ x, operator.rmatvec(x), x @ operator):
        assert_bounds(matrix.T, x, y, 1e-6)
    assert operator.T.T is operator


def test_a_transpose_that_would_pad_takes_another_format(golden):
    size = 2000
    matrix = sp.eye_array(size, format="lil")
    matrix[:, 0] = 1
    operator = golden.spmv(matrix, "ell")
    assert (operator.format, operator.T.format) == ("ell", "csr")
    assert (operator.T @ np.ones(size))[0] == size


def test_blocks_columns_and_algebra(golden):
    matrix, block = scattered(30, 20), random(20, 6)[:, ::2]
    operator = golden.spmv(matrix)
    columns = np.column_stack([operator @ column for column in block.T])
    np.testing.assert_array_equal(operator @ block, columns)
    assert golden.last_run.rows == 90
    np.testing.assert_array_equal(operator @ sp.csr_array(block), columns)
    np.testing.assert_array_equal(operator.matvec(block[:, :1]), columns[:, :1])
    assert relative(operator.rmatmat(columns), matrix.T @ columns) < 1e-5
    assert relative((2 * operator.T @ operator) @ block, 2 * matrix.T @ matrix @ block) < 1e-5


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (SMALL * 1j, {}, "complex"),
        ([[1, 0], [0, np.nan]], {}, "nan at row 1, column 1"),
        (sp.coo_array(([1e308, 1e308], ([0, 0], [0, 0]))), {}, "inf at row 0"),
        ([1, 2], {}, "two dimensions"),
        ("a.mtx", {}, "read_sparse"),
        ([["a"]], {}, "real numbers"),
        (sp.coo_array((2**40, 1)), {}, "0 to 268435456 rows"),
        (sp.csr_array(([1.0], [7], [0, 1]), shape=(1, 2)), {}, "< 2"),
        (SMALL, {"format": "hyb"}, "auto, csr, coo, dia, ell; got 'hyb'"),
        (SMALL, {"tol": 1e-13}, "at least 1e-12"),
        (SMALL, {"tol": np.nan}, "got nan"),
    ],
)
def test_bad_matrices_and_options_are_refused(golden, matrix, options, message):
    with pytest.raises(ValueError, match=message):
        golden.spmv(matrix, **options)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.ones(4), r"3 entries for this matrix, got \(4,\)"),
        (np.ones((4, 2)), "3 rows"),
        ([1, np.inf, 0], r"x\[1\] is inf"),
        ([1, 0, np.nan], r"x\[2\] is nan"),
        ([1, 1j, 0], "complex"),
    ],
)
@pytest.mark.parametrize("matrix", [SMALL, np.eye(3), np.diag([1, 0, 0])])
def test_bad_vectors_are_refused(golden, matrix, x, message):
    with pytest.raises(ValueError, match=message):
        golden.spmv(matrix) @ x


def test_preconditioned_cg_reaches_a_true_residual(golden):
    matrix = stiffness(40)
    b, jacobi = matrix @ random(40), sp.diags_array(1 / matrix.diagonal())
    x, failed = linalg.cg(golden.spmv(matrix), b, rtol=1e-6, M=jacobi)
    assert not failed
    assert relative(matrix @ x, b) < 1e-5


def test_gmres(golden):
    matrix, b = scattered(300, 300) + 5 * sp.eye_array(300), random(300)
    x, failed = linalg.gmres(golden.spmv(matrix), b, rtol=1e-6)
    assert not failed
    assert relative(x, linalg.spsolve(matrix, b)) < 1e-5


def test_lsqr(golden):
    matrix, b = scattered(300, 60), random(300)
    x = linalg.lsqr(golden.spmv(matrix), b, atol=1e-7, btol=1e-7)[0]
    assert relative(x, np.linalg.lstsq(matrix.toarray(), b)[0]) < 1e-5


def test_eigsh(golden):
    matrix = stencil(1000)
    matrix = matrix + sp.diags_array(random(matrix.shape[0]))
    values = linalg.eigsh(golden.spmv(matrix), 4, which="LA", v0=random(matrix.shape[0]))[0]
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix.toarray())[-4:], rtol=1e-6)


def test_pagerank(golden):
    links = power_law(20_000)
    walk = links @ sp.diags_array(1 / np.maximum(links.sum(axis=0), 1))

    def pagerank(matrix):
        ranks = np.full(walk.shape[0], 1 / walk.shape[0])
        for _ in range(60):
            ranks = 0.85 * (matrix @ ranks)
            ranks += (1 - ranks.sum()) / len(ranks)
        return ranks

    assert np.abs(pagerank(golden.spmv(walk)) - pagerank(walk)).sum() < 1e-6
