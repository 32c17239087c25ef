import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.utils.estimator_checks import check_estimator

import quadir
from quadir.codecs.thresholds import equal_frequency, least_error, level_means

RNG = np.random.default_rng(0)
ROWS = RNG.standard_normal((3000, 3)) * [1e-3, 1, 1e3] + [0, 50, 0]


def test_entropy_shares_count_bits_not_levels():
    values = np.arange(4096)
    rows = np.column_stack([values % 256, values % 16, values % 16, np.full(4096, 0.1)])
    quantizer = quadir.LevelQuantizer(cells=256).fit(rows)
    np.testing.assert_allclose(quantizer.entropy_, [8, 4, 4, 0])
    assert quantizer.levels_.tolist() == [16, 4, 4, 1]
    assert np.all(quantizer.inverse_transform(quantizer.transform(rows))[:, 3] == 0.1)


def test_fractional_data_gets_equally_frequent_levels():
    quantizer = quadir.LevelQuantizer().fit(ROWS)
    assert quantizer.cells_ == 4096
    for levels in quantizer.transform(ROWS).T:
        assert set(np.bincount(levels).tolist()) == {187, 188}


def test_a_value_on_a_threshold_takes_the_lower_level():
    quantizer = quadir.LevelQuantizer(cells=2).fit([[0.1], [0.2], [0.4], [0.8]])
    ((threshold,),) = quantizer.thresholds_
    rows = [[-1e9], [threshold], [np.nextafter(threshold, 1)], [1e9]]
    assert threshold == pytest.approx(0.3)
    assert quantizer.index(rows).tolist() == [0, 0, 1, 1]


def test_a_common_value_takes_one_level_and_the_rest_share_equally():
    column = np.r_[np.arange(-30, 0), np.zeros(900), np.arange(1, 61)]
    levels = quadir.LevelQuantizer(cells=4).fit_transform(column[:, None])
    assert np.bincount(levels.ravel()).tolist() == [30, 900, 30, 30]


def test_cells_that_a_feature_cannot_use_go_to_the_others():
    rows = np.column_stack([np.arange(3000) % 2, ROWS[:, 0]])
    assert quadir.LevelQuantizer(cells=4096).fit(rows).levels_.tolist() == [2, 2048]


@given(
    arrays(
        np.float64,
        st.tuples(st.integers(2, 60), st.integers(1, 5)),
        elements=st.floats(-1e30, 1e30) | st.sampled_from([0.0, 1.0, np.nextafter(1, 2)]),
    ),
    st.integers(1, 5000),
)
def test_any_data_gives_used_levels_within_the_budget_and_an_invertible_index(rows, cells):
    quantizer = quadir.LevelQuantizer(cells).fit(rows)
    levels, index = quantizer.transform(rows), quantizer.index(rows)
    assert math.prod(quantizer.levels_.tolist()) <= cells
    assert [len(set(column)) for column in levels.T] == quantizer.levels_.tolist()
    np.testing.assert_array_equal(index, np.ravel_multi_index(levels.T, quantizer.levels_))
    np.testing.assert_array_equal(quantizer.unravel(index), levels)


@given(st.lists(st.integers(1, 200), min_size=1, max_size=30), st.integers(1, 40))
def test_ties_never_cost_a_level(counts, levels):
    column = np.repeat(np.arange(len(counts)), counts)
    assert len(equal_frequency(column, levels)) + 1 == min(levels, len(counts))


def test_least_error_levels_are_near_the_optimum_for_a_gaussian():
    column = np.random.default_rng(1).standard_normal(50_000)
    level = least_error(column, 16).searchsorted(column)
    # Max's optimum for 16 levels is 0.0095; equally frequent levels leave 0.022.
    assert np.mean((level_means(column, level)[level] - column) ** 2) < 0.01


def test_the_largest_budget_indexes_wide_rows_without_overflow():
    rows = np.column_stack([np.ones(200), np.random.default_rng(2).random((200, 100))])
    rows[0, 1:] = 2
    quantizer = quadir.LevelQuantizer(cells=2**63).fit(rows)
    index = quantizer.index(rows)
    assert index[0] == quantizer.cells_ - 1 == 2**63 - 1
    np.testing.assert_array_equal(quantizer.unravel(index), quantizer.transform(rows))


@pytest.mark.parametrize(("cells", "row_bytes"), [(1, 1), (200, 1), (4096, 2), (2**24, 3)])
def test_codes_hold_the_levels_and_run_on_a_device(cells, row_bytes):
    quantizer = quadir.LevelQuantizer(cells).fit(ROWS)
    codes, weights = quantizer.encode(ROWS), np.array([1e3, -1, 1e-3])
    decoded = quantizer.inverse_transform(quantizer.transform(ROWS))
    assert codes.shape == (len(ROWS), row_bytes)
    np.testing.assert_allclose(quantizer.decode(codes), decoded, rtol=1e-9, atol=1e-12)
    with quadir.open_device("numpy") as device:
        scores = device.weighted_sum(quantizer, codes, weights)
    np.testing.assert_allclose(scores, decoded @ weights, atol=1e-3)
    error = np.std((decoded - ROWS) @ weights)
    assert quantizer.score_error(weights) == pytest.approx(error, rel=0.6)


def test_a_feature_with_over_256_levels_takes_two_bytes():
    column = np.arange(3000.0)[:, None]
    quantizer = quadir.LevelQuantizer(cells=1000).fit(column)
    codes = quantizer.encode(column)
    np.testing.assert_array_equal(codes @ np.array([4, 1]), quantizer.index(column))
    np.testing.assert_allclose(quantizer.decode(codes), column // 3 * 3 + 1)


def test_a_saved_quantizer_gives_the_same_cells(tmp_path):
    frame = pd.DataFrame(ROWS, columns=list("abc"))
    quantizer = quadir.LevelQuantizer().fit(frame)
    quantizer.save(tmp_path / "levels.npz")
    loaded = quadir.load(tmp_path / "levels.npz")
    np.testing.assert_array_equal(loaded.index(frame), quantizer.index(frame))
    np.testing.assert_array_equal(loaded.encode(frame), quantizer.encode(frame))
    assert loaded.get_feature_names_out().tolist() == list("abc")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: quadir.LevelQuantizer(cells=0).fit(ROWS), "cells must be a whole number"),
        (lambda q: q.unravel([4096]), "an index must be .* 0 to 4095, got 4096"),
        (lambda q: q.unravel([-1]), "got -1"),
        (lambda q: q.inverse_transform([[0, 0.5, 0]]), "a level must be .* 0 to 15, got 0.5"),
        (lambda q: q.inverse_transform([[0, 0]]), r"shape \(n, 3\), got \(1, 2\)"),
        (lambda q: q.index([[0, np.nan, 0]]), "NaN at row 0, column 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(quadir.LevelQuantizer().fit(ROWS))


def test_scikit_learn_checks():
    check_estimator(quadir.LevelQuantizer(), on_skip=None)
