import numpy as np
import pytest
import scipy.sparse as sp

from quadir import open_device
from quadir.sparse.examples import stencil
from quadir_hw.spmv.job import FORMATS, PaddingError
from quadir_hw.spmv.packets import estimate
from quadir_hw.spmv.params import SpmvParams
from tests.host.sparse.cases import scattered
from tests.hw.spmv.cases import LEAST, MOST, NARROW, arrow, banded, integer_matrix, with_values


def lengths(counts, columns):
    """A pattern whose rows have these many entries."""
    indices = np.concatenate([np.arange(count) + (columns - count) // 2 for count in counts])
    arrays = np.ones(len(indices)), indices, np.r_[0, np.cumsum(counts)]
    return sp.csr_array(arrays, shape=(len(counts), columns))


def check_exact(device, matrix, format):
    x = np.random.default_rng(0).integers(LEAST, MOST, matrix.shape[1], np.int32, endpoint=True)
    arrays = matrix.values.astype(np.int64), matrix.indices, matrix.indptr
    expected = sp.csr_array(arrays, shape=matrix.shape) @ x.astype(np.int64)
    loaded = device.load_matrix(matrix, format)
    np.testing.assert_array_equal(loaded.multiply(x), expected, strict=True)
    assert loaded.format == format


# Rows at the edges of a block, of a slice and of a 16-bit count.
SHAPES = [
    sp.csr_array((0, 3)),
    sp.csr_array((3, 0)),
    sp.csr_array((5, 5)),
    lengths([1], 1),
    lengths([0, 0, 2048, 0, 2049, 1, 2047, 2, 0], 3000),
    lengths([3, *[0] * 4200, 2, 0], 9),
    lengths([1] * 4099, 2),
    lengths([2100] * 9 + [3, 5] * 17 + [4] * 8, 3000),
    banded(1000, [-999, -17, 0, 1, 990]),
    scattered(333, 77),
]


@pytest.mark.parametrize("staged", [False, True], ids=["cpu kernels", "work-group kernels"])
@pytest.mark.parametrize("format", FORMATS)
def test_opencl_sums_are_exact(format, staged):
    with open_device("opencl", staged=staged) as device:
        for pattern in SHAPES:
            check_exact(device, with_values(pattern, bits=20), format)
        check_exact(device, with_values(lengths([70_000, 5], 70_000), bits=8), format)
        # Running sums wrap here, though no row's sum does.
        extremes = np.resize([LEAST, MOST, LEAST], 900).reshape(-1, 1)
        check_exact(device, integer_matrix(extremes), format)


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_opencl_sends_no_values_for_a_pattern(format):
    pattern = banded(500, range(-4, 4))
    with open_device("opencl") as device:
        ones, others = integer_matrix(pattern), with_values(pattern, bits=16)
        sizes = [device.load_matrix(matrix, format).stream_bytes for matrix in (ones, others)]
        assert sizes[1] - sizes[0] == 2 * ones.nonzeros
        for matrix in (ones, others):
            check_exact(device, matrix, format)


@pytest.mark.parametrize(
    ("name", "options"),
    [("opencl", {}), ("verilator", {"params": NARROW}), ("amaranth", {"params": NARROW})],
)
def test_every_device_and_format_gives_the_same_bits(name, options):
    matrix = scattered(14, 40, per_row=3, decades=9)
    x = np.random.default_rng(0).standard_normal(40) * np.logspace(-20, 0, 40)
    with open_device("numpy") as golden, open_device(name, **options) as device:
        expected = golden.spmv(matrix, tol=1e-10) @ x
        assert golden.last_run.passes > 1
        for format in ["auto"] if name == "amaranth" else FORMATS:
            np.testing.assert_array_equal(device.spmv(matrix, format, 1e-10) @ x, expected)
            assert device.last_run.passes == golden.last_run.passes


def test_opencl_keeps_the_matrix_and_moves_only_x_and_y():
    matrix = stencil(5000)
    x = np.arange(matrix.shape[1]) % 7
    with open_device("opencl") as device:
        operator = device.spmv(matrix)
        np.testing.assert_array_equal(operator @ x, matrix @ x)
        assert operator.format == "csr"
        assert (device.last_run.bytes_in, device.last_run.bytes_out) == (4 * len(x), 8 * len(x))
    with pytest.raises(ValueError, match="closed"):
        operator @ x


def test_gateware_reports_what_the_cycle_model_predicts():
    matrix = stencil(1000)
    x = np.ones(matrix.shape[1])
    with open_device("verilator", params=NARROW) as device:
        operator = device.spmv(matrix)
        (only,) = operator.passes(x)
        np.testing.assert_array_equal(operator @ x, matrix @ x)
        measured = operator.format, operator.stream_bytes, device.last_run.cycles
    assert measured == estimate(NARROW, only.part.matrix)


def test_numpy_reports_the_default_gatewares_stream():
    with open_device("numpy") as device:
        matrix = with_values(banded(500, range(-4, 4)))
        loaded = device.load_matrix(matrix)
        assert (loaded.format, loaded.stream_bytes) == estimate(SpmvParams(), matrix)[:2]
        with pytest.raises(ValueError, match="500 int32 values"):
            loaded.multiply(np.ones(500))


@pytest.mark.parametrize("name", ["numpy", "opencl"])
@pytest.mark.parametrize("format", ["dia", "ell"])
def test_too_much_padding_is_refused_alike(name, format):
    with open_device(name) as device, pytest.raises(PaddingError, match="use csr"):
        device.spmv(arrow(20_000), format)
