import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from quadir_hw.link import LinkError, Reply
from quadir_hw.packet import make_reply
from quadir_hw.spmv import plan
from quadir_hw.spmv.job import FORMATS, PaddingError
from quadir_hw.spmv.packets import estimate, pack
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.tables import tabulate
from tests.hw.spmv.cases import (
    LEAST,
    MOST,
    NARROW,
    arrow,
    banded,
    integer_matrix,
    matrices,
    random_vector,
    scattered,
    with_values,
)

DEFAULT = SpmvParams()


def bits_per_nonzero(matrix, format="auto"):
    return 8 * estimate(DEFAULT, matrix, format).stream_bytes / matrix.nonzeros


@given(matrices(300), st.sampled_from([NARROW, DEFAULT]))
def test_auto_takes_the_fewest_cycles(matrix, params):
    costs = [estimate(params, matrix, format) for format in FORMATS]
    packed = pack(params, matrix)
    assert (packed.format, packed.stream_bytes, packed.cycles) in costs
    assert packed.cycles == min(cost.cycles for cost in costs)


def test_auto_takes_dia_when_columns_would_cost_the_most():
    matrix = with_values(banded(20_000, [-5000, -1, 0, 1, 2, 3, 4, 5000]), bits=15)
    assert pack(DEFAULT, matrix).format == "dia"


def test_stream_bytes_counts_everything_but_x():
    matrix = with_values(banded(160, [0, 3]), distinct=9)
    packed = pack(DEFAULT, matrix)
    x = random_vector(matrix)
    assert packed.request(x).data.nbytes == packed.stream_bytes + x.nbytes


def test_slots_are_as_narrow_as_the_matrix_allows():
    pattern = banded(5000, range(-40, 41, 8))
    assert bits_per_nonzero(with_values(pattern, bits=26, distinct=50), "csr") < 16.2
    # One flag, an 8-bit gap and 22 bits of value make 16 slots a word.
    assert 31 < bits_per_nonzero(with_values(pattern, bits=22), "csr") < 32.2


def test_one_wide_value_widens_only_its_own_word():
    matrix = with_values(banded(5000, range(-40, 41, 8)), bits=20)
    before = estimate(DEFAULT, matrix, "csr").stream_bytes
    matrix.values[1000] = LEAST
    assert estimate(DEFAULT, matrix, "csr").stream_bytes <= before + 64


def test_tables_are_reloaded_when_values_repeat_locally():
    matrix = with_values(banded(20_000, range(10)), bits=26)
    matrix.values[:] = matrix.values[np.arange(matrix.nonzeros) // 10]
    assert len(np.unique(matrix.values)) > 4 * DEFAULT.table_entries
    assert bits_per_nonzero(matrix, "csr") < 21


@pytest.mark.parametrize("format", ["csr", "coo", "ell"])
def test_empty_rows_and_columns_take_no_clocks(format):
    assert estimate(DEFAULT, with_values(scattered(10**6, 10**6, 500)), format).cycles < 200


@pytest.mark.parametrize("format", ["dia", "ell"])
def test_padding_past_the_limit_is_refused_before_it_is_allocated(format):
    matrix = with_values(arrow(30_000))
    pack(DEFAULT, with_values(arrow(3)), format)  # compiles, which takes memory of its own
    tracemalloc.start()
    with pytest.raises(PaddingError, match=f"{format} would pad 89,998 nonzeros .* use csr"):
        pack(DEFAULT, matrix, format)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * matrix.nonzeros


def test_auto_is_refused_only_if_every_built_format_pads_too_much():
    matrix = with_values(sp.triu(arrow(30_000)))
    assert pack(SpmvParams(formats=("coo", "ell")), matrix).format == "coo"
    with pytest.raises(PaddingError):
        pack(SpmvParams(formats=("ell",)), matrix)


def test_a_format_must_exist_and_be_built():
    matrix = integer_matrix([[1]])
    with pytest.raises(ValueError, match="got 'bsr'"):
        pack(DEFAULT, matrix, "bsr")
    with pytest.raises(ValueError, match="built without dia"):
        pack(SpmvParams(formats=("csr",)), matrix, "dia")


def test_a_request_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(plan, "LARGEST_BODY_BYTES", 1000)
    with pytest.raises(ValueError, match="split it by rows"):
        pack(DEFAULT, with_values(np.ones((40, 40))))


@pytest.mark.parametrize("x", [np.ones(3, np.int32), np.ones(2), np.ones((2, 1), np.int32)])
def test_x_must_suit_the_matrix(x):
    with pytest.raises(ValueError, match=r"x must be int32 with shape \(2,\)"):
        pack(DEFAULT, integer_matrix([[1, 2]])).request(x)


def test_a_later_request_leaves_an_earlier_one_alone():
    packed = pack(DEFAULT, integer_matrix([[1, 2]]))
    first = packed.request(np.array([3, 4], np.int32)).data
    kept = first.copy()
    assert np.any(packed.request(np.array([5, 6], np.int32)).data != kept)
    np.testing.assert_array_equal(first, kept)


def test_a_reply_of_the_wrong_length_is_refused():
    with pytest.raises(LinkError, match="expected 256 bytes"):
        pack(DEFAULT, integer_matrix([[1]])).unpack(Reply(make_reply(DEFAULT, np.zeros(8))))


@given(st.lists(st.integers(-3, 3) | st.integers(LEAST, MOST), max_size=60))
def test_tables_are_full_and_give_the_values_back(values):
    values = np.array(values, np.int32)
    starts, entries, indexes = tabulate(values, 4)
    blocks = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    np.testing.assert_array_equal(entries[4 * blocks + indexes], values)
    for block, stop in enumerate(starts[1:-1]):
        assert len(set(values[starts[block] : stop + 1])) == 5
