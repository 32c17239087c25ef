"""What holds for every codec."""

import copy
import io
import json
import pickle
import subprocess
import sys

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from quadir import archive
from quadir.codecs import FixedPointQuadir, Quadir, search, storage
from quadir.codecs.quality import Energies
from tests.host.codecs.samples import snr_db, spectra

TRAINING, LABELS = spectra(600)
NEW, NEW_LABELS = spectra(500, seed=1)
CODECS = [Quadir(48), Quadir(48, window_bits=4), FixedPointQuadir(9, 5, window_bits=4)]


@pytest.fixture(scope="module", params=CODECS, ids=repr)
def codec(request):
    return clone(request.param).fit(TRAINING)


@pytest.fixture
def saved(codec, tmp_path):
    codec.save(tmp_path / "codec.qdr")
    return tmp_path / "codec.qdr"


def test_tables_and_latent_coordinates_agree_with_decoding(codec):
    form, codes = codec.form_, codec.encode(NEW)
    assert (codes.dtype, codes.shape) == (np.uint8, (500, 6))
    bits = np.unpackbits(codes, axis=1, bitorder="little").reshape(500, form.windows, -1)
    levels, windows = bits @ 2 ** np.arange(form.window_bits), np.arange(form.windows)
    decoded, weights = codec.decode(codes), TRAINING[:3].T
    np.testing.assert_allclose(codec.inverse_transform(codec.transform(NEW)), decoded)
    tables, offsets = form.tables(weights)
    np.testing.assert_allclose(
        tables[:, windows, levels].sum(axis=2).T + offsets, decoded @ weights
    )


@given(rows=st.lists(st.integers(0, len(NEW) - 1), min_size=1, max_size=80))
def test_a_code_does_not_depend_on_the_batch(codec, rows):
    np.testing.assert_array_equal(codec.encode(NEW[rows]), codec.encode(NEW)[rows])


def test_threads_change_neither_codec_nor_codes(codec, monkeypatch):
    expected = codec.encode(NEW)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    monkeypatch.setattr(search, "THREAD_WORK", 100_000)
    np.testing.assert_array_equal(codec.encode(NEW), expected)
    assert clone(codec).fit(TRAINING).fingerprint == codec.fingerprint


def test_stated_errors_hold_on_new_rows(codec):
    codec = clone(codec).fit(spectra(3000)[0])  # one row could sway the estimate of only 60
    codes, weights = codec.encode(NEW), np.random.default_rng(0).normal(size=(32, 4))
    errors = (codec.decode(codes) - NEW) @ weights
    np.testing.assert_allclose(codec.score_error(weights), errors.std(axis=0), rtol=0.4)
    np.testing.assert_allclose(codec.score_spread(weights), (NEW @ weights).std(axis=0), rtol=0.3)
    assert codec.snr_db_ == pytest.approx(snr_db(codec, NEW), abs=1.5)
    parts = [codec.energies(NEW[part], codes[part]) for part in (slice(70), slice(70, None))]
    assert sum(parts, Energies()).snr_db == pytest.approx(snr_db(codec, NEW))


def test_masked_codes_decode_to_nan(codec):
    codes = np.ma.array(codec.encode(NEW[:3]))
    codes[1] = np.ma.masked
    assert np.isnan(codec.decode(codes)).all(axis=1).tolist() == [False, True, False]


def test_absurd_rows_get_codes_and_disturb_no_others(codec):
    rows = NEW[:8].copy()
    rows[3] *= 1e60
    np.testing.assert_array_equal(codec.encode(rows)[4:], codec.encode(NEW[4:8]))


def test_saved_and_pickled_codecs_are_the_same_codec(codec, saved):
    for other in storage.load(saved), pickle.loads(pickle.dumps(codec)), copy.deepcopy(codec):
        assert (other.fingerprint, other.get_params()) == (codec.fingerprint, codec.get_params())
        np.testing.assert_array_equal(other.encode(NEW), codec.encode(NEW))
    light = storage.load_decoder(saved)
    assert (light.algorithm, light.snr_db_) == (codec.algorithm, codec.snr_db_)


def test_decoding_imports_no_heavy_library():
    code = "import sys, quadir.codecs.storage; print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="truncated"):
        storage.load(saved)


def test_altered_files_are_refused(saved):
    arrays = dict(np.load(io.BytesIO(saved.read_bytes())))
    header = json.loads(arrays.pop("header").tobytes())
    for new_header, new_arrays, message in [
        ({"version": 2}, {}, "version 2"),
        ({"class": "Path"}, {}, "not a codec file"),
        ({}, {"mean": arrays["mean"] + 1}, "fingerprint"),
        ({}, {"projection_": arrays["projection_"][1:]}, "takes 31 columns"),
        ({}, {"mean": np.array([{}], object)}, "pickle"),
    ]:
        archive.write(saved, header | new_header, arrays | new_arrays)
        with pytest.raises(ValueError, match=message):
            storage.load(saved)


def _with(value):
    rows = TRAINING.copy()
    rows[7, 2] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (_with(np.nan), "NaN at row 7, column 2"),
        (_with(-np.inf), "infinity at row 7, column 2"),
        (np.empty((0, 32)), "empty"),
        (np.empty((20, 0)), "empty"),
        (TRAINING[0], "2-D"),
        (TRAINING * 1j, "Complex"),
        (csr_array(TRAINING), "sparse"),
    ],
)
def test_bad_rows_are_refused(codec, rows, message):
    for action in clone(codec).fit, codec.encode:
        with pytest.raises(ValueError, match=message):
            action(rows)


def test_wrong_sizes_are_refused(codec):
    with pytest.raises(ValueError, match="too few rows"):
        clone(codec).fit(TRAINING[:9])
    with pytest.raises(ValueError, match=r"31 features.*expecting 32"):
        codec.encode(NEW[:, 1:])
    with pytest.raises(ValueError, match=r"shape \(rows, 6\)"):
        codec.decode(np.zeros((3, 5), np.uint8))
    with pytest.raises(ValueError, match=r"shape \(32,\)"):
        codec.score_error(np.ones(31))


@pytest.mark.parametrize("unfitted", [Quadir(48), FixedPointQuadir(6)], ids=repr)
@pytest.mark.parametrize(
    "rows",
    [
        (TRAINING[:200] * 4).astype(np.int16),
        TRAINING[:200].astype(np.float16),
        np.column_stack([TRAINING[:200], np.full(200, 0.1)]),
        TRAINING[:200] * 1e-60,
        TRAINING[:200] * 1e60,
        TRAINING[:200] + 1e9,
        TRAINING[:200, :1],
        spectra(60, 400)[0],
    ],
    ids=["int16", "float16", "constant column", "tiny", "huge", "offset", "one column", "wide"],
)
def test_awkward_data_just_works(unfitted, rows):
    assert snr_db(clone(unfitted).fit(rows), rows) > 18


@pytest.mark.parametrize("unfitted", [Quadir(16), FixedPointQuadir(2)], ids=repr)
def test_constant_rows_come_back_exactly(unfitted):
    rows = np.full((30, 4), 0.1)
    fitted = clone(unfitted).fit(rows)
    np.testing.assert_array_equal(fitted.decode(fitted.encode(rows)), rows)


@pytest.mark.parametrize("unfitted", [Quadir(16), FixedPointQuadir(2)], ids=repr)
def test_scikit_learn_conventions(unfitted):
    check_estimator(unfitted, on_skip=None)


def test_pipelines_and_data_frames(tmp_path):
    names = [f"band {i}" for i in range(32)]
    frame, new = pd.DataFrame(TRAINING, columns=names), pd.DataFrame(NEW, columns=names)
    codec = Quadir(64).set_output(transform="pandas")
    pipeline = make_pipeline(codec, LogisticRegression(C=1e3, max_iter=500)).fit(frame, LABELS)
    assert pipeline.score(new, NEW_LABELS) > 0.8
    codec.save(tmp_path / "codec")
    with pytest.raises(ValueError, match="same order"):
        storage.load(tmp_path / "codec").encode(new[names[::-1]])
