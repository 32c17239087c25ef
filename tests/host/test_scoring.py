import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir import open_device, scoring
from quadir.codecs import Quadir
from quadir.scoring import ScoreTables
from tests.host.devices.cases import random_codec, random_codes, rms

CODES = random_codes(4000, 4)
WEIGHTS = np.random.default_rng(1).normal(size=(11, 3))


def score(tables):
    return open_device("numpy").score(tables, CODES)


@given(st.floats(-7, 0), st.sampled_from([4, 8]), st.integers(0, 99))
def test_the_width_is_the_least_that_adds_one_percent(exponent, window_bits, seed):
    codec = random_codec(window_bits=window_bits, error=10**exponent, seed=seed)
    tables = ScoreTables.from_codec(codec, WEIGHTS[:, :1])
    rounding = rms(score(tables) - codec.decode(CODES) @ WEIGHTS[:, :1])
    share = (rounding / codec.score_error(WEIGHTS[:, 0])[0]) ** 2
    assert tables.job(CODES).table_bits == tables.table_bits
    # The rule is met in expectation, and one bit fewer would make the share four times as large.
    assert share < 0.015
    assert tables.table_bits == 18 or share > 0.0015


@pytest.mark.parametrize(("error", "bits"), [(1.0, 18), (0.0, 32)])
def test_the_width_stays_from_18_to_32(error, bits):
    tables = ScoreTables.from_codec(random_codec(error=error), WEIGHTS)
    assert tables.table_bits == bits
    assert np.abs(tables.tables).max() == 2 ** (bits - 1) - 1


def test_vectors_of_any_size_keep_their_own_precision():
    codec, sizes = random_codec(), np.array([1e-250, 1.0, 1e250])
    exact = codec.decode(CODES) @ WEIGHTS
    tables = ScoreTables.from_codec(codec, WEIGHTS * sizes)
    assert tables.table_bits == 18
    np.testing.assert_allclose(score(tables) / sizes, exact, atol=1e-3)


def test_a_zero_vector_scores_zero_on_narrow_tables():
    tables = ScoreTables.from_codec(random_codec(), np.zeros(11))
    assert tables.table_bits == 18
    assert not score(tables).any()


def test_a_vector_keeps_its_width_beside_one_that_needs_more():
    floats = np.random.default_rng(0).normal(size=(2, 4, 256))
    both = ScoreTables.from_floats(floats, [5, 6], [1, 0])
    alone = ScoreTables.from_floats(floats[:1], [5], [1])
    assert (both.table_bits, alone.table_bits) == (32, 18)
    np.testing.assert_array_equal(score(both)[:, :1], score(alone))


def test_a_large_constant_in_a_table_costs_no_precision():
    floats = np.random.default_rng(0).normal(size=(1, 4, 256)) + 1e6
    tables = ScoreTables.from_floats(floats, [0], 0.1)
    assert tables.table_bits == 18
    assert rms(score(tables)[:, 0] - floats[0, range(4), CODES].sum(axis=1)) < 1e-4


def test_many_vectors_are_rounded_in_batches(monkeypatch):
    codec = random_codec()
    monkeypatch.setattr(scoring, "_BATCH_ENTRIES", 2 * 4 * 256)
    tables = ScoreTables.from_codec(codec, WEIGHTS)
    np.testing.assert_allclose(score(tables), codec.decode(CODES) @ WEIGHTS, atol=1e-3)


@pytest.mark.parametrize(
    ("tables", "offset", "error", "message"),
    [
        (np.ones((1, 4, 17)), [0], 1, r"16 or 256\), got \(1, 4, 17\)"),
        (np.ones((1, 3, 16)), [0], 1, "whole bytes, got 3 windows"),
        (np.full((1, 4, 16), np.nan), [0], 1, "NaN or infinity"),
        (np.ones((1, 4, 16)), [np.inf], 1, "NaN or infinity"),
        (np.ones((1, 4, 16)), [0, 0], 1, r"offset must have shape \(1,\), got \(2,\)"),
        (np.ones((1, 4, 16)), [0], np.nan, "error must be at least 0"),
    ],
)
def test_bad_float_tables_are_refused(tables, offset, error, message):
    with pytest.raises(ValueError, match=message):
        ScoreTables.from_floats(tables, offset, error)


def test_scores_past_the_range_of_floats_are_refused():
    with pytest.raises(ValueError, match="too large for float64"):
        ScoreTables.from_codec(random_codec(), np.full(11, 1e308))


def test_an_unfitted_codec_is_refused():
    with pytest.raises(ValueError, match="fitted codec, got Quadir"):
        ScoreTables.from_codec(Quadir(), WEIGHTS)
