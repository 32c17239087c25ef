import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

import quadir
from benchmarks.models_data import Task, non_linear_tasks
from quadir.models.windows import Digit, Windows

RNG = np.random.default_rng(0)
ROWS = RNG.standard_normal((600, 5))
QUADRANTS = np.array(["a", "b", "c"])[(ROWS[:, 0] * ROWS[:, 1] > 0) * (1 + (ROWS[:, 2] > 0))]


@pytest.fixture(scope="module")
def classifier():
    return quadir.LookupClassifier(bits=64).fit(ROWS, QUADRANTS)


@pytest.mark.parametrize("task", list(non_linear_tasks(2500, 8)), ids=lambda task: task.name)
def test_tasks_that_no_hyperplane_separates(task):
    model = quadir.LookupClassifier().fit(task.training, task.labels)
    linear = LogisticRegression().fit(task.training, task.labels)
    assert task.accuracy(linear.predict(task.held_back)) < 60
    assert task.accuracy(model.predict(task.held_back)) > 92


@pytest.mark.parametrize("window_bits", [8, 4])
def test_digits_are_classified_as_well_as_by_logistic_regression(window_bits):
    task = Task.of("digits", *load_digits(return_X_y=True))
    model = quadir.LookupClassifier(window_bits=window_bits).fit(task.training, task.labels)
    linear = LogisticRegression(max_iter=500).fit(task.training / 16, task.labels)
    ours, theirs = model.predict(task.held_back), linear.predict(task.held_back / 16)
    assert model.encode(task.held_back).shape == (len(ours), 32)
    assert task.accuracy(ours) > task.accuracy(theirs) - 0.5


def test_more_classes_than_windows():
    rng = np.random.default_rng(1)
    labels = np.arange(1600) % 40
    task = Task.of("", rng.normal(size=(40, 30))[labels] + rng.normal(size=(1600, 30)), labels)
    model = quadir.LookupClassifier(bits=96).fit(task.training, task.labels)
    linear = LogisticRegression().fit(task.training, task.labels)
    ours, theirs = model.predict(task.held_back), linear.predict(task.held_back)
    assert task.accuracy(ours) > task.accuracy(theirs) - 2


def test_each_output_is_regressed_in_its_own_units():
    rows, curved = make_friedman1(2500, random_state=0)
    values = np.column_stack([1e9 + curved, 1e-9 * rows.sum(axis=1), np.full(len(rows), 0.25)])
    model = quadir.LookupRegressor().fit(rows[:2000], values[:2000])
    errors = model.predict(rows[2000:]) - values[2000:]
    assert Ridge().fit(rows, curved).score(rows, curved) < 0.8
    assert np.all(np.mean(errors**2, axis=0) <= 0.01 * values.var(axis=0))


def test_noise_is_not_learnt():
    noise = np.random.default_rng(2).standard_normal(len(ROWS))
    assert quadir.LookupRegressor().fit(ROWS, noise).predict(-ROWS).std() < 0.2


def test_a_single_window_can_hold_an_interaction():
    labels = ROWS[:, 0] * ROWS[:, 1] > 0
    assert quadir.LookupClassifier(bits=8).fit(ROWS, labels).score(-ROWS, labels) > 0.9


def test_units_outliers_and_constant_columns_do_not_matter(classifier):
    rows = np.column_stack([ROWS * [1e-30, 1e30, 1, 1, 1] + [0, 0, 1e9, 0, 0], np.full(600, 0.1)])
    spoilt = rows.copy()
    spoilt[5, 0] = spoilt[9, 2] = 1e25
    model = quadir.LookupClassifier(bits=64).fit(spoilt, QUADRANTS)
    assert model.score(rows, QUADRANTS) > classifier.score(ROWS, QUADRANTS) - 0.03


def test_constant_rows_give_the_commonest_class():
    model = quadir.LookupClassifier(bits=16).fit(np.ones((200, 3)), np.arange(200) % 4 > 0)
    np.testing.assert_allclose(model.predict_proba(ROWS[:4, :3]), [[0.25, 0.75]] * 4, atol=0.01)


def test_a_sample_of_a_sorted_file_keeps_every_class(tmp_path, monkeypatch):
    monkeypatch.setattr("quadir.models.lookup.SAMPLE_ROWS", 300)
    labels = np.repeat([0, 1, 2], [20_000, 20_000, 1])
    np.save(tmp_path / "rows.npy", np.eye(3, dtype=np.int16)[labels])
    rows = quadir.read_rows(tmp_path / "rows.npy")
    assert quadir.LookupClassifier(bits=16).fit(rows, labels).score(rows, labels) == 1


@pytest.mark.parametrize("name", ["opencl", "amaranth"])
def test_devices_give_the_same_bits_as_predict(name):
    model = quadir.LookupClassifier(bits=16, window_bits=4).fit(ROWS, QUADRANTS)
    rows = ROWS[:40]
    with quadir.open_device(name) as device:
        scores = model.decision_function_codes(model.encode(rows), device)
        labels = model.predict_codes(model.encode(rows), device)
    np.testing.assert_array_equal(scores, model.decision_function(rows))
    np.testing.assert_array_equal(labels, model.predict(rows))


@given(st.lists(st.integers(0, len(ROWS) - 1), min_size=1, max_size=40))
def test_a_code_depends_on_its_row_alone(classifier, picks):
    np.testing.assert_array_equal(classifier.encode(ROWS[picks]), classifier.encode(ROWS)[picks])


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.integers(1, 256))
def test_a_window_is_the_mixed_radix_index_of_lower_bounds(radices, single):
    rows = np.random.default_rng(3).integers(-1, 260, (300, 4)) % [8, 8, 8, 260]
    subsets = [
        [Digit(column, np.arange(radix - 1.0)) for column, radix in enumerate(radices)],
        [Digit(3, np.arange(single - 1.0))],
    ]
    indexes = Windows.of(np.zeros(4), np.eye(4), subsets).indexes(rows, 2)
    expected = np.ravel_multi_index(rows.T[: len(radices)], radices, mode="clip")
    np.testing.assert_array_equal(indexes.T, [expected, np.minimum(rows[:, 3], single - 1)])


@pytest.mark.parametrize(
    ("kind", "targets"),
    [
        (quadir.LookupClassifier, pd.Series(QUADRANTS)),
        (quadir.LookupClassifier, ROWS[:, 0] > 0),
        (quadir.LookupRegressor, ROWS[:, 0]),
        (quadir.LookupRegressor, ROWS[:, :1]),
    ],
)
def test_a_saved_model_predicts_the_same(kind, targets, tmp_path):
    frame = pd.DataFrame(ROWS[:90], columns=list("abcde"))
    model = kind(bits=24).fit(frame, targets[:90])
    model.save(tmp_path / "model.npz")
    loaded = quadir.load(tmp_path / "model.npz")
    assert (type(loaded), loaded.get_params()) == (kind, model.get_params())
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame), strict=True)
    with pytest.raises(ValueError, match="feature names should match"):
        loaded.predict(frame[list("edcba")])


def test_damaged_and_future_files_are_refused(classifier, tmp_path):
    path = tmp_path / "model.npz"
    classifier.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path, allow_pickle=False))
    future = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 2}).encode()
    for change, message in [
        ({"header": np.frombuffer(future, np.uint8)}, "quadir-lookup-model version 2"),
        ({"thresholds": arrays["thresholds"][1:]}, "windows do not fit"),
        ({"tables": arrays["tables"][1:]}, r"do not give 3 score\(s\)"),
    ]:
        np.savez(path, **arrays | change)
        with pytest.raises(ValueError, match=message):
            quadir.load(path)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="truncated"):
        quadir.load(path)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"bits": 12}, QUADRANTS, "bits must be a multiple of 8, got 12"),
        ({"bits": 0}, QUADRANTS, "bits must be a whole number from 8"),
        ({"window_bits": 5}, QUADRANTS, "window_bits must be 4 or 8"),
        ({}, QUADRANTS[1:], r"inconsistent numbers of samples: \[600, 599\]"),
        ({}, np.zeros(600), "at least 2 classes"),
        ({}, ROWS[:, 0], "continuous"),
    ],
)
def test_bad_input_is_named(options, labels, message):
    with pytest.raises(ValueError, match=message):
        quadir.LookupClassifier(**options).fit(ROWS, labels)


@pytest.mark.parametrize("kind", [quadir.LookupClassifier, quadir.LookupRegressor])
def test_scikit_learn_checks(kind):
    check_estimator(kind(bits=32), on_skip=None)
