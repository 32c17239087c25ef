"""Matrices for the SpMV unit's tests, and the check that every bench makes."""

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.spmv.packets import expected_reply, pack
from quadir_hw.spmv.params import SpmvParams
from quadir_sim.golden.spmv import spmv

LEAST, MOST = -(2**31), 2**31 - 1

# Memories this small make every matrix take several tiles and tables.
TINY = SpmvParams(port_bits=32, lanes=1, tile_columns=4, table_entries=4)
NARROW = SpmvParams(port_bits=64, lanes=4, tile_columns=32, table_entries=8)


def integer_matrix(matrix):
    csr = sp.csr_array(matrix)
    csr.sum_duplicates()
    return IntegerMatrix(csr.shape, csr.indptr, csr.indices, csr.data.astype(np.int32))


def with_values(pattern, *, bits=20, distinct=None, seed=0):
    """Give a pattern signed values of up to `bits`, drawn from `distinct` of them if given."""
    rng = np.random.default_rng(seed)
    csr = sp.csr_array(pattern, dtype=np.int64)
    csr.sum_duplicates()
    pool = rng.integers(-(1 << bits - 1), 1 << bits - 1, distinct or csr.nnz)
    csr.data = rng.choice(pool, csr.nnz) if distinct else pool
    return integer_matrix(csr)


def scattered(rows, columns, nonzeros, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.integers(0, rows, nonzeros), rng.integers(0, columns, nonzeros)
    return sp.coo_array((np.ones(nonzeros), places), shape=(rows, columns))


def banded(size, offsets):
    return sp.diags_array([1.0] * len(offsets), offsets=offsets, shape=(size, size))


def arrow(size):
    """A full first row, first column and diagonal: the worst case for both DIA and ELL."""
    line, zeros = np.arange(size), np.zeros(size, int)
    places = np.concatenate([zeros, line, line]), np.concatenate([line, zeros, line])
    return sp.coo_array((np.ones(3 * size), places))


def awkward(size):
    """Shapes that have tripped sparse kernels, about `size` on a side."""
    return {
        "no rows": with_values(sp.csr_array((0, 3))),
        "no columns": with_values(sp.csr_array((3, 0))),
        "all zero": with_values(sp.csr_array((size, size))),
        "one entry": with_values([[1]]),
        "far corner": with_values(sp.coo_array(([1], ([size], [size])))),
        "one row": with_values(np.ones((1, size)), distinct=1),
        "one column": with_values(np.ones((size, 1)), distinct=3),
        "diagonal": with_values(banded(size, [0])),
        "stencil": with_values(banded(size, [-7, -1, 0, 1, 7]), distinct=2),
        "dense": with_values(np.ones((9, 11)), bits=3),
        "arrow": with_values(arrow(size // 3), distinct=20),
        "tall": with_values(scattered(9 * size, 5, size // 2)),
        "wide": with_values(scattered(3, 9 * size, size // 2), distinct=5),
    }


def random_vector(matrix, seed=0):
    return np.random.default_rng(seed).integers(LEAST, MOST, matrix.shape[1], np.int32, True)


def check_product(link, params, matrix, format, x=None, *, timed=False):
    """One product equals the golden model's and, if `timed`, takes the clocks predicted."""
    x = random_vector(matrix) if x is None else x
    packed = pack(params, matrix, format)
    (reply,) = link.exchange([packed.request(x)])
    np.testing.assert_array_equal(packed.unpack(reply), spmv(matrix, x))
    np.testing.assert_array_equal(reply.data, expected_reply(params, matrix, format, x))
    if timed:
        assert reply.last_cycle - reply.first_cycle + 1 == packed.cycles
    return packed


@st.composite
def matrices(draw, largest):
    """Scattered entries plus a few diagonals, with values of any width, few or many."""
    rows, columns = draw(st.integers(1, largest)), draw(st.integers(1, largest))
    seed = draw(st.integers(0, 1000))
    pattern = scattered(rows, columns, draw(st.integers(0, 4 * largest)), seed)
    for offset in draw(st.sets(st.integers(1 - rows, columns - 1), max_size=3)):
        pattern += sp.eye_array(rows, columns, k=offset)
    distinct = draw(st.sampled_from([None, 1, 2, 7, largest]))
    return with_values(pattern, bits=draw(st.integers(1, 24)), distinct=distinct, seed=seed)
