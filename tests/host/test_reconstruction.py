import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir import open_device
from quadir.reconstruction import RowTables
from tests.host.devices.cases import random_codec, random_codes, rms

CODES = random_codes(2000, 4)


def rounding(codec):
    return open_device("numpy").reconstruct(codec, CODES) - codec.decode(CODES)


@given(st.floats(-5.5, 0), st.sampled_from([4, 8]), st.integers(0, 99))
def test_the_width_is_the_least_that_adds_one_percent(exponent, window_bits, seed):
    codec = random_codec(window_bits=window_bits, columns=40, error=10**exponent, seed=seed)
    tables = RowTables.from_codec(codec)
    job = tables.job(CODES)
    share = (rms(rounding(codec)) / 10**exponent) ** 2
    assert job.latent_bits == job.basis_bits == tables.word_bits
    assert share < 0.015
    assert tables.word_bits == 18 or share > 0.001


@pytest.mark.parametrize("rank", [1, 3, 4, 100])
def test_a_lossless_codec_gets_the_widest_words_that_cannot_overflow(rank):
    codec = random_codec(rank=rank, error=0)
    assert RowTables.from_codec(codec).word_bits >= 28
    assert rms(rounding(codec)) < 1e-6


def test_small_columns_are_as_precise_as_large_ones():
    scales = np.geomspace(1e-30, 1e30, 11)
    assert (rms(rounding(random_codec(scales=scales)), axis=0) < 1e-3 * scales).all()


@pytest.mark.parametrize("emphasis", [np.r_[1, np.full(10, 1e-9)], np.eye(11)[:, :1]])
def test_the_units_that_the_codec_was_fitted_in_are_kept_too(emphasis):
    codec = random_codec()
    codec.error_sketch_[0, 0] = 1e-5
    assert rms(rounding(codec)[:, 0]) > 1e-6
    codec.emphasis_ = emphasis
    assert rms(rounding(codec)[:, 0]) < 1.3e-6


def test_constant_columns_and_idle_latent_coordinates_are_exact():
    codec = random_codec()
    codec.form_.basis[:, 2] = 0
    codec.form_.entries[:, ::6] = 1.5
    errors = rounding(codec)
    assert not errors[:, 2].any()
    assert rms(errors) < 1e-3
