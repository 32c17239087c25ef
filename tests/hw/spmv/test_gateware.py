"""The unit against the golden model and the cycle model, on all three simulators."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from quadir_hw.catalogue import identify
from quadir_hw.generated import generated_verilog
from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.spmv.job import FORMATS
from quadir_hw.spmv.packets import pack
from quadir_hw.spmv.params import SpmvParams
from quadir_sim.golden.spmv import spmv
from quadir_sim.links import open_link
from tests.hw.spmv.cases import (
    LEAST,
    MOST,
    NARROW,
    TINY,
    awkward,
    banded,
    check_product,
    integer_matrix,
    matrices,
    random_vector,
    scattered,
    with_values,
)

DEFAULT = SpmvParams()
every_format = pytest.mark.parametrize("format", FORMATS)


@pytest.fixture(scope="module")
def bench():
    with open_link("cocotb", NARROW, gap=0.2, stall=0.4, seed=1) as link:
        yield link


@pytest.fixture(scope="module")
def default_unit():
    with open_link("verilator", DEFAULT) as link:
        yield link


def bursts(size):
    """Rows of one entry, which outrun the output, and then long rows, which let it catch up."""
    short, long = sp.eye_array(size), np.ones((size // 100, size))
    return with_values(sp.vstack([short, long, short]), distinct=1)


@every_format
def test_awkward_shapes_under_stalls(bench, format):
    for matrix in awkward(40).values():
        check_product(bench, NARROW, matrix, format)


@every_format
@pytest.mark.parametrize("x", [[LEAST] * 3, [MOST] * 3, [LEAST, MOST, -1]], ids=str)
def test_extreme_values(bench, default_unit, format, x):
    rows = [[LEAST, 0, 0], [LEAST, -MOST, 0], [0, MOST, LEAST], [MOST, MOST, 1], [-1, 1, -1]]
    matrix, x = integer_matrix(rows), np.array(x, np.int32)
    check_product(bench, NARROW, matrix, format, x)
    check_product(default_unit, DEFAULT, matrix, format, x)


@pytest.mark.parametrize("clocks", [5, 30, 45, 70])
def test_a_reset_in_mid_stream_leaves_nothing_behind(bench, clocks):
    matrix = with_values(np.ones((7, 30)))
    bench.reset_during(pack(NARROW, matrix, "ell").request(random_vector(matrix)), clocks)
    check_product(bench, NARROW, with_values(banded(9, [0, 1, 2])), "dia")


def test_dia_padding_is_defined_on_a_unit_that_has_loaded_nothing():
    with open_link("cocotb", NARROW) as link:
        check_product(link, NARROW, with_values(banded(4, [-3, 0, 3])), "dia", timed=True)


@pytest.mark.parametrize("params", [TINY, NARROW], ids=["tiny", "narrow"])
def test_the_verilog_has_no_wire_of_zero_width(params):
    assert "[-1:0]" not in generated_verilog(params, "spmv")


def test_the_smallest_unit():
    with open_link("cocotb", TINY) as link:
        assert identify(link) == TINY
        for format in FORMATS:
            check_product(link, TINY, with_values(scattered(9, 11, 30)), format, timed=True)
        check_product(link, TINY, with_values(sp.csr_array((2, 2))), "csr", timed=True)


@every_format
def test_awkward_shapes_on_the_default_unit(default_unit, format):
    for matrix in awkward(2000).values():
        check_product(default_unit, DEFAULT, matrix, format, timed=True)


@settings(max_examples=150)
@given(matrix=matrices(400), format=st.sampled_from(FORMATS))
def test_any_matrix_on_the_default_unit(default_unit, matrix, format):
    check_product(default_unit, DEFAULT, matrix, format, timed=True)


@every_format
def test_tables_reload_in_the_middle_of_rows(default_unit, format):
    matrix = with_values(banded(20_000, range(-3, 4)), bits=26)
    direct = pack(DEFAULT, matrix, format).stream_bytes
    # Blocks that repay a table alternate with blocks that do not.
    entries = np.arange(matrix.nonzeros)
    matrix.values[:] = matrix.values[np.where(entries // 10_000 % 5, entries // 9, entries)]
    assert check_product(default_unit, DEFAULT, matrix, format, timed=True).stream_bytes < direct


@every_format
def test_a_million_rows_and_several_tiles(default_unit, format):
    pattern = sp.eye_array(10**6, 150_000, k=-850_000) + sp.eye_array(10**6, 150_000, k=-849_000)
    check_product(default_unit, DEFAULT, with_values(pattern), format, timed=True)


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_the_widest_gaps_with_the_widest_values(default_unit, format):
    matrix = with_values(sp.vstack([scattered(500, 70_000, 4000), np.ones((1, 70_000))]), bits=32)
    check_product(default_unit, DEFAULT, matrix, format, random_vector(matrix) >> 17, timed=True)


def test_coo_tells_apart_rows_whose_low_bits_agree(default_unit):
    rows = np.array([0, 256, 256, 768, 769, 1025])
    matrix = with_values(sp.coo_array((np.ones(6), (rows, np.arange(6)))))
    check_product(default_unit, DEFAULT, matrix, "coo", timed=True)


def test_the_default_unit_runs_on_amaranths_simulator():
    with open_link("amaranth", DEFAULT) as link:
        check_product(link, DEFAULT, with_values(scattered(50, 40, 200)), "auto", timed=True)


def test_cycles_are_exact_when_the_output_holds_the_input_back(default_unit):
    check_product(default_unit, DEFAULT, bursts(3000), "csr", timed=True)
    params = SpmvParams(port_bits=32, lanes=4, tile_columns=512)
    with open_link("amaranth", params) as link:
        check_product(link, params, bursts(400), "csr", timed=True)


@every_format
def test_a_full_queue_loses_nothing_between_back_to_back_products(format):
    matrix = with_values(sp.eye_array(5000), distinct=2)
    packed = pack(DEFAULT, matrix, format)
    vectors = [random_vector(matrix, seed) for seed in range(3)]
    with open_link("verilator", DEFAULT, stall=0.95, seed=2) as link:
        for x, reply in zip(vectors, link.exchange(map(packed.request, vectors)), strict=True):
            np.testing.assert_array_equal(packed.unpack(reply), spmv(matrix, x))


def test_the_default_unit_takes_a_word_on_every_clock(default_unit):
    packed = check_product(default_unit, DEFAULT, with_values(np.ones((500, 320)), bits=4), "csr")
    assert packed.cycles < 500 * 320 // 32 + 100


@st.composite
def units(draw):
    port_bits = draw(st.sampled_from(PORT_WIDTHS))
    word_bits = max(port_bits, 64)
    return SpmvParams(
        port_bits=port_bits,
        lanes=min(8, word_bits // draw(st.sampled_from([16, 32, 64]))),
        tile_columns=word_bits // 16 << draw(st.integers(0, 3)),
        table_entries=word_bits // 16 << draw(st.integers(0, 3)),
        formats=tuple(draw(st.sets(st.sampled_from(FORMATS), min_size=1))),
    )


@settings(max_examples=15)
@given(units(), matrices(24))
def test_any_unit(params, matrix):
    with open_link("amaranth", params) as link:
        for format in params.formats:
            check_product(link, params, matrix, format, timed=True)
