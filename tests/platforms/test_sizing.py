from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms import fitting
from quadir_platforms.catalogue import find_board
from quadir_platforms.sizing import fastest_design

F1, U55C, ARTY = map(find_board, ("amazon_f1", "alveo_u55c", "arty_a7"))
ROWS = ReconstructParams(row_bytes=16, max_rank=32, max_columns=200)


def test_the_link_binds_and_the_narrowest_port_that_keeps_up_is_chosen():
    design = fastest_design(F1, WeightedSumParams(row_bytes=32))
    assert (design.rate, design.limit, design.params.port_bits) == (8e9 / 32, "link", 256)


def test_return_traffic_counts_unless_results_stay_on_the_chip():
    job = WeightedSumParams(row_bytes=16, vectors=10)
    design = fastest_design(F1, job)
    assert (design.rate, design.limit) == (8e9 / 40, "return traffic")
    design = fastest_design(F1, job, on_chip=True)
    assert (design.rate, design.limit) == (250e6 * 64 / 40, "clock")


def test_a_uarts_directions_take_turns():
    design = fastest_design(ARTY, WeightedSumParams(row_bytes=12))
    assert (design.rate, design.params.port_bits) == (92_160 / 16, 32)


def test_folding_uses_the_multipliers_that_the_link_needs_or_that_there_are():
    design = fastest_design(U55C, ROWS)
    needed = 32 * 200 * design.rate / 300e6
    assert design.limit == "return traffic"
    assert needed <= design.params.fold.multipliers <= 1.3 * needed
    design = fastest_design(replace(U55C, resources=U55C.resources | {"dsps": 100}), ROWS)
    assert design.limit == "DSPs"
    assert 60 <= design.params.fold.multipliers <= 75
    assert fastest_design(ARTY, ROWS) is None


@given(st.integers(1, 128), st.sampled_from([4, 8]), st.integers(1, 12), st.integers(1, 400))
def test_no_port_that_fits_is_faster_than_the_choice(row_bytes, window_bits, vectors, block_rams):
    board = replace(U55C, resources={"luts": 40_000, "dsps": 0, "block_rams": block_rams})
    job = WeightedSumParams(row_bytes=row_bytes, window_bits=window_bits, vectors=vectors)
    ports = [replace(job, port_bits=bits) for bits in PORT_WIDTHS]
    rates = [300e6 / p.cycles_per_row for p in ports if not fitting.shortfall(board, p)]
    design = fastest_design(board, job)
    assert bool(design) == bool(rates)
    if design:
        link = 11e9 / max(row_bytes, 4 * vectors)
        assert design.rate == pytest.approx(min(link, max(rates)), rel=2e-3)


@pytest.mark.parametrize(
    "params", [SpmvParams(), ReconstructParams(row_bytes=32, max_rank=64, max_columns=64)]
)
@pytest.mark.parametrize("name", ["arty_a7", "de10_lite", "versa"])
def test_default_kernels_shrink_to_fit_small_boards(name, params):
    board = find_board(name)
    assert fitting.shortfall(board, params)
    smaller = fitting.shrink_to_fit(board, params, [*fitting.SPEED_ONLY, "max_rank"])
    assert not fitting.shortfall(board, smaller)


def test_a_refusal_says_what_runs_out_and_what_would_fit():
    params = WeightedSumParams(row_bytes=32, vectors=8, port_bits=256)
    with pytest.raises(fitting.FitError, match=r"137 block RAMs of 100; .* --vectors 4"):
        fitting.require_fit(ARTY, params)
    fitting.require_fit(ARTY, replace(params, vectors=4))
    with pytest.raises(fitting.FitError, match="use a larger board"):
        fitting.require_fit(replace(ARTY, resources={"luts": 10}), params)
