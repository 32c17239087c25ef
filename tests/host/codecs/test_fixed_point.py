import numpy as np
import pytest

from quadir.codecs import FixedPointQuadir
from quadir.codecs.baseline import RangeScaledPCA
from quadir.codecs.fixed_point import Words, alternate
from tests.host.codecs.samples import snr_db, spectra

ROWS = spectra(200, 12)[0]


@pytest.mark.parametrize("word_bits", range(2, 17))
def test_codes_are_packed_twos_complement_words(word_bits):
    codec = FixedPointQuadir(5, word_bits, window_bits=4 << word_bits % 2).fit(ROWS)
    codes, half = codec.encode(ROWS), 1 << word_bits - 1
    assert codes.shape[1] == -(-5 * word_bits // 8)
    numbers = [int.from_bytes(code.tobytes(), "little") for code in codes]
    words = [[((n >> i * word_bits) + half) % (2 * half) - half for i in range(5)] for n in numbers]
    np.testing.assert_array_equal(codec.transform(ROWS), words)
    exact = np.clip((ROWS - codec.form_.mean) @ codec.projection_, -half, half - 1)
    np.testing.assert_allclose(words, exact, atol=0.52)


def test_the_updates_are_those_of_the_paper(monkeypatch):
    monkeypatch.setattr("quadir.codecs.fixed_point.MAX_ITERATIONS", 2)
    left, sizes, _ = np.linalg.svd(ROWS, full_matrices=False)
    X, quantise, lam, rho = left * sizes, Words(6, 1 / 16), 0.5, 2.0
    B = np.eye(12, 3)
    U = (X @ B + lam * quantise(X @ B)) @ np.linalg.inv(B.T @ B + lam * np.eye(3))
    V = (lam * U + rho * X @ B) / (lam + rho)
    found_B, found_C = alternate(X, 3, quantise, lam, rho)
    np.testing.assert_allclose(found_B, np.linalg.pinv(X) @ V, atol=1e-8)
    np.testing.assert_allclose(found_C, np.linalg.pinv(U) @ X, atol=1e-8)


def test_more_components_than_columns():
    assert snr_db(FixedPointQuadir(20, 16).fit(ROWS), ROWS) > 70


@pytest.mark.parametrize("options", [{"word_bits": 1}, {"word_bits": 17}, {"n_components": 0}])
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        FixedPointQuadir(**options).fit(ROWS)


@pytest.mark.parametrize("emphasis", [None, np.diff(np.eye(12))])
def test_the_baseline_matches_a_direct_calculation(emphasis):
    training, held = np.split(ROWS - ROWS[:150].mean(axis=0), [150])
    axes = np.linalg.svd(training)[2][:4]
    low, step = (training @ axes.T).min(axis=0), np.ptp(training @ axes.T, axis=0) / 64
    cells = np.clip((held @ axes.T - low) // step, 0, 63)
    units = np.eye(12) if emphasis is None else emphasis
    errors = ((low + (cells + 0.5) * step) @ axes - held) @ units
    expected = 10 * np.log10(np.sum((held @ units) ** 2) / np.sum(errors**2))
    pca = RangeScaledPCA(training, held, emphasis)
    assert pca.snr_db(24, [6]) == pytest.approx(expected)
    assert (pca.bits_for(expected - 1e-6, [6]), pca.bits_for(200)) == (24, None)
