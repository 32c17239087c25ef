import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.compression_settings import compare_families
from quadir.codecs import Quadir
from quadir.codecs.baseline import RangeScaledPCA
from quadir.codecs.sampling import SAMPLE_ROWS, draw_sample
from quadir.codecs.search import Search, Window
from quadir.codecs.training.synthesis import synthesise
from quadir.codecs.training.target import fewest_bytes
from tests.host.codecs.samples import snr_db, spectra

TRAINING, NEW = spectra(700)[0], spectra(2000, seed=1)[0]


@pytest.mark.parametrize("options", [{}, {"window_bits": 4}, {"effort": "low"}], ids=str)
def test_needs_far_fewer_bits_than_range_scaled_pca(options):
    codec = Quadir(32, **options).fit(TRAINING)
    pca = RangeScaledPCA(TRAINING - codec.form_.mean, NEW - codec.form_.mean)
    assert pca.bits_for(snr_db(codec, NEW)) >= 1.5 * 32


def test_error_keeps_falling_on_heavy_tails():
    training, new = spectra(600, 64, tails=4)[0], spectra(1000, 64, seed=1, tails=4)[0]
    reached = [snr_db(Quadir(bits).fit(training), new) for bits in (32, 128, 512, 2048)]
    assert np.diff(reached).min() > 2


def test_error_keeps_falling_on_noise_with_few_rows_per_column():
    training, new = np.random.default_rng(0).random((2, 900, 300))
    for bits in 96, 192, 384:
        limit = 6.02 * bits / 300
        assert snr_db(Quadir(bits, effort="low").fit(training), new) > 0.6 * limit


def test_more_bits_than_the_data_needs():
    rows = TRAINING[:200, :2]
    assert snr_db(Quadir(512).fit(rows), rows) > 80


def test_seeds():
    first, again, other = (Quadir(16, random_state=s).fit(TRAINING[:99]) for s in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint


def test_a_target_gets_the_fewest_bits_and_guards_new_data():
    codec = Quadir(snr_db=25).fit(TRAINING)
    assert codec.snr_db_ >= 25 > Quadir(codec.bits_ - 8).fit(TRAINING).snr_db_
    codec.check_target(codec.energies(NEW, codec.encode(NEW)))
    drifted = NEW + np.random.default_rng(0).normal(size=NEW.shape)
    with pytest.raises(ValueError, match="fitted for 25 dB"):
        codec.check_target(codec.energies(drifted, codec.encode(drifted)))


def test_max_rank_holds_and_an_unreachable_target_says_what_is_reachable():
    capped = Quadir(64, max_rank=3).fit(TRAINING)
    assert capped.form_.rank == 3
    with pytest.raises(ValueError, match=rf"max_rank.*at most {capped.snr_db_:.1f} dB"):
        Quadir(snr_db=40, max_rank=3).fit(TRAINING)


@given(slope=st.floats(0.05, 3), target=st.floats(0.1, 60))
def test_the_length_search_survives_a_bad_forecast(slope, target):
    tried = []
    length, _ = fewest_bytes(lambda n: tried.append(n) or slope * n, target, np.arange(1025.0))
    assert length == next((n for n in range(1, 1025) if slope * n >= target), 1024)
    assert len(tried) <= 16


def test_columns_in_different_units():
    units = np.diag(10.0 ** np.linspace(-4, 4, 32))
    training, new, back = TRAINING @ units, NEW @ units, np.linalg.inv(units)
    plain = snr_db(Quadir(48).fit(training), new, back)
    for column_weights in "standardize", back.diagonal():
        codec = Quadir(48, column_weights=column_weights).fit(training)
        assert snr_db(codec, new, back) > plain + 8


def test_weights_serve_their_family_and_its_held_back_members():
    for name, reached in compare_families(*spectra(900, 48), bits=64).items():
        rival = "fitted for rows" if "given" in name else "family_share=0"
        assert reached["fitted for the family"] > reached[rival] + 1, name
        assert reached["fitted for the family"] > reached["fitted for rows"] - 1, name


def test_a_target_with_weights_applies_to_the_scores():
    weights = np.diff(np.eye(32))[:, 4:7]
    codec = Quadir(snr_db=20).fit(TRAINING, weights=weights)
    assert codec.snr_of == "scores"
    assert snr_db(codec, NEW, weights) == pytest.approx(21, abs=3)
    assert codec.bits_ <= 32


@pytest.mark.parametrize(
    "options",
    [
        {"bits": 12},
        {"bits": 0},
        {"bits": 1 << 20},
        {"snr_db": float("nan")},
        {"window_bits": 5},
        {"max_rank": 0},
        {"effort": "most"},
        {"family_share": 1},
        {"column_weights": [1, 2]},
        {"random_state": -1},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Quadir(**options).fit(TRAINING)


def test_wide_data_needs_no_square_matrix():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(80, 4)) @ rng.normal(size=(4, 20_000))
    tracemalloc.start()
    codec = Quadir(32).fit(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200e6
    assert codec.snr_db_ > 25


def test_the_sample_is_bounded_and_spans_a_sorted_file():
    class RowNumbers:
        shape = (10**9, 1)

        def __getitem__(self, numbers):
            assert len(numbers) == SAMPLE_ROWS
            return numbers[:, None]

    sample = draw_sample(RowNumbers(), np.random.default_rng(0))
    for part in sample.training, sample.validation:
        counts, _ = np.histogram(part + sample.mean, 10, (0, 10**9))
        assert counts.min() > 0.08 * len(part)


@given(st.integers(0, 99), st.integers(1, 40), st.integers(0, 20))
def test_a_full_beam_finds_the_best_pair_of_levels(seed, width, start):
    rng = np.random.default_rng(seed)
    books = rng.normal(size=(2, 16, width)).astype(np.float32)
    rows, metric = rng.normal(size=(7, start + width)), rng.uniform(0.5, 2, start + width)
    windows = [Window(start, book) for book in books]
    search = Search(windows, np.array([metric, metric]), np.array([16, 1]))
    first, second = search(rows).T
    costs = (rows[:, None, None, start:] - books[0][:, None] - books[1]) ** 2 @ metric[start:]
    np.testing.assert_allclose(costs[range(7), first, second], costs.min(axis=(1, 2)), atol=1e-3)
    chosen = np.pad(books[0][first] + books[1][second], [(0, 0), (start, 0)])
    left = np.square(rows - chosen).sum(axis=1)
    np.testing.assert_allclose(search.with_errors(rows)[1], left, rtol=1e-4, atol=1e-5)


def test_badly_served_rows_are_searched_again_and_no_row_gets_worse(monkeypatch):
    training, new = spectra(600, 24, tails=2.5)[0], spectra(2000, 24, seed=1, tails=2.5)[0]
    codec = Quadir(256).fit(training)
    retried = np.square(codec.decode(codec.encode(new)) - new).sum(axis=1)
    monkeypatch.setattr(codec._encoder, "_retries", [])
    once = np.square(codec.decode(codec.encode(new)) - new).sum(axis=1)
    assert (retried <= 1.01 * once).all()
    assert np.mean(retried < once / 2) > 0.002


@pytest.mark.parametrize("window_bits", [4, 8])
def test_long_codes_reach_outliers_along_coordinates_that_are_quiet_in_the_sample(window_bits):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2000, 12)) * np.geomspace(1, 1e-3, 12)
    spikes = rows[:20] + rng.uniform(-0.1, 0.1, (20, 12))
    codec = Quadir(bits=768, window_bits=window_bits, effort="low").fit(rows)
    assert np.abs(codec.decode(codec.encode(spikes)) - spikes).max() < 1e-3


@pytest.mark.parametrize("window_bits", [4, 8])
def test_long_codes_reach_a_fault_as_large_as_the_data_in_its_quietest_column(window_bits):
    rows = np.random.default_rng(0).standard_normal((2000, 12)) * np.geomspace(1, 1e-4, 12)
    faulty = rows[:20] + np.eye(12)[-1] * np.linspace(-3, 3, 20)[:, None]
    codec = Quadir(bits=1024, window_bits=window_bits, effort="low").fit(rows)
    assert np.abs(codec.decode(codec.encode(faulty)) - faulty).max() < 1e-3


@pytest.mark.parametrize(
    ("tails", "noise", "least", "most"),
    [(1000, 1e-8, 0.01, 0.04), (3, 1e-8, 0.1, 0.3), (3, 0.5, 0.01, 0.04)],
)
def test_far_rows_are_made_for_heavy_tails_at_high_rates_only(tails, noise, least, most):
    rng = np.random.default_rng(0)
    made = synthesise(np.float32(rng.standard_t(tails, (3000, 16))), 8192, noise, rng)
    assert least < np.mean(made.weights < 0.003) < most
    assert made.weights.mean() == pytest.approx(1, abs=0.1)
