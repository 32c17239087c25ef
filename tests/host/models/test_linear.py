import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn import svm
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.random_projection import SparseRandomProjection
from sklearn.tree import DecisionTreeClassifier

import quadir
from quadir.models.steps import PROJECTIONS, SCALERS

RNG = np.random.default_rng(0)
LATENT = RNG.standard_normal((300, 6))
ROWS = LATENT * [1, 2, 0.5, 3, 1, 1] + [3, 0, -2, 0, 1, 0]
SIGNAL = LATENT @ RNG.standard_normal((6, 4)) + RNG.standard_normal((300, 4))
TARGETS = {
    "binary": np.where(SIGNAL[:, 0] > 0, "yes", "no"),
    "classes": 10 * SIGNAL.argmax(axis=1),
    "labels": (SIGNAL > 0).astype(int),
    "value": SIGNAL[:, 0] + 7,
    "column": SIGNAL[:, :1],
    "values": SIGNAL,
    "counts": np.exp(SIGNAL[:, 0] / 4),
}


@pytest.fixture(scope="module")
def codec():
    return quadir.LevelQuantizer(cells=2**36).fit(ROWS)


def scaled(model):
    return make_pipeline(pre.StandardScaler(), model)


def assert_matches(model, codec, decoded=None):
    codes = codec.encode(ROWS if decoded is None else decoded)
    rows = codec.decode(codes)
    rows = rows if decoded is None else pd.DataFrame(rows, columns=decoded.columns)
    predicted = quadir.predict(model, codec, codes)
    scores = getattr(model, "decision_function", model.predict)(rows)
    ours = quadir.decision_function(model, codec, codes)
    assert (ours.shape, predicted.shape) == (scores.shape, model.predict(rows).shape)
    np.testing.assert_allclose(ours, scores, atol=1e-4 * np.ptp(scores))
    if hasattr(model, "classes_"):
        np.testing.assert_array_equal(predicted, model.predict(rows), strict=True)
    else:
        np.testing.assert_array_equal(predicted, ours)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (scaled(lm.LogisticRegression()), "binary"),
        (scaled(lm.LogisticRegression()), "classes"),
        (lm.LogisticRegression(fit_intercept=False), "classes"),
        (scaled(lm.RidgeClassifier()), "binary"),
        (lm.RidgeClassifier(), "labels"),
        (scaled(lm.SGDClassifier(random_state=0)), "classes"),
        (scaled(svm.LinearSVC()), "classes"),
        (svm.SVC(kernel="linear"), "binary"),
        (svm.SVC(kernel="linear"), "classes"),
        (svm.SVC(kernel="linear", break_ties=True), "classes"),
        (svm.NuSVC(kernel="linear", nu=0.1, decision_function_shape="ovo"), "classes"),
        (LinearDiscriminantAnalysis(), "classes"),
        (OneVsRestClassifier(scaled(lm.LogisticRegression())), "classes"),
        (OneVsRestClassifier(svm.LinearSVC()), "binary"),
        (OneVsRestClassifier(svm.LinearSVC()), "labels"),
        (GridSearchCV(scaled(svm.LinearSVC()), {"linearsvc__C": [0.1, 1]}, cv=2), "binary"),
        (scaled(lm.Ridge()), "value"),
        (lm.LinearRegression(), "column"),
        (lm.Lasso(alpha=0.5), "values"),
        (svm.SVR(kernel="linear"), "value"),
        (MultiOutputRegressor(lm.HuberRegressor()), "values"),
        (PLSRegression(), "values"),
    ],
    ids=lambda value: " ".join(str(value).split())[-45:],
)
def test_models_give_what_they_give_on_decoded_rows(model, target, codec):
    assert_matches(clone(model).fit(ROWS, TARGETS[target]), codec)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", SCALERS + PROJECTIONS, ids=lambda kind: kind.__name__)
def test_every_listed_step_is_folded_in(kind, codec):
    step = kind(n_components=2) if "n_components" in kind().get_params() else kind()
    step = FrozenEstimator(
        step.fit(ROWS, TARGETS["classes" if "Analysis" in str(step) else "values"])
    )
    model = make_pipeline(step, lm.Ridge().fit(step.transform(ROWS), TARGETS["value"]))
    assert_matches(model, codec)


def test_nested_pipelines_unions_and_selectors_are_folded_in(codec):
    union = make_union(
        make_pipeline(pre.RobustScaler(), PCA(2, whiten=True)),
        TruncatedSVD(2),
        SparseRandomProjection(2, random_state=0),
        "passthrough",
    ).set_params(transformer_weights={"pipeline": 3})
    model = make_pipeline(SimpleImputer(), union, None, SelectKBest(k=9), lm.RidgeClassifier())
    assert_matches(model.fit(ROWS, TARGETS["classes"]), codec)


@pytest.mark.filterwarnings("error")
def test_named_columns_are_followed_and_must_match_the_codec():
    frame = pd.DataFrame(ROWS, columns=list("abcdef"))
    columns = make_column_transformer(
        (pre.MinMaxScaler(), ["e", "a"]), ("drop", ["b"]), (PCA(1), []), remainder="passthrough"
    )
    model = make_pipeline(columns, pre.StandardScaler(), lm.LogisticRegression())
    model.set_output(transform="pandas").fit(frame, TARGETS["classes"])
    assert_matches(model, quadir.LevelQuantizer(2**36).fit(frame), frame)
    assert not quadir.linear_weights(model)[1].any()
    other = quadir.LevelQuantizer().fit(frame[list("abdcef")])
    with pytest.raises(ValueError, match="column 2 is 'c' to the model, but 'd' to the codec"):
        quadir.predict(model, other, np.zeros((1, 2), np.uint8))


def test_sparse_coefficients_and_float32_fits(codec):
    model = scaled(lm.LogisticRegression()).fit(ROWS.astype(np.float32), TARGETS["classes"])
    model[-1].sparsify()
    assert_matches(model, codec)


def test_weights_are_exact_whatever_the_units_and_offsets():
    rows = LATENT * np.logspace(-6, 9, 6) + np.logspace(-2, 13, 6)
    model = scaled(lm.Ridge()).fit(rows, TARGETS["value"])
    expected = model[1].coef_ / model[0].scale_
    np.testing.assert_allclose(quadir.linear_weights(model)[:, 0], expected, rtol=1e-13)


def test_a_codec_fitted_to_the_weights_keeps_more_labels():
    rng = np.random.default_rng(1)
    latent = rng.standard_normal((1500, 24))
    rows, labels = latent * np.logspace(0, -3, 24), latent[:, -2] > latent[:, -1]
    model = scaled(lm.LogisticRegression()).fit(rows, labels)
    accuracy = []
    for weights in (None, quadir.linear_weights(model)):
        codec = quadir.Quadir(bits=8).fit(rows, weights=weights)
        accuracy.append(np.mean(quadir.predict(model, codec, codec.encode(rows)) == labels))
    assert accuracy[0] < 0.7
    assert accuracy[1] > 0.97


def test_an_open_device_stays_open_and_dask_codes_stay_lazy(codec):
    model, codes = lm.RidgeClassifier().fit(ROWS, TARGETS["binary"]), codec.encode(ROWS)
    with quadir.open_device("numpy") as device:
        labels = quadir.predict(model, codec, codes, device)
        assert device.last_run.bytes_in == codes.nbytes
        lazy = quadir.predict(model, codec, da.from_array(codes, chunks=(70, -1)), device)
    np.testing.assert_array_equal(lazy.compute(), labels, strict=True)


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        (make_pipeline(pre.Normalizer(), lm.Ridge()), "value", "step Normalizer is not known"),
        (make_pipeline(pre.PolynomialFeatures(), lm.Ridge()), "value", "step PolynomialFeatures"),
        (make_pipeline(pre.FunctionTransformer(np.abs), lm.Ridge()), "value", "step FunctionT"),
        (make_pipeline(make_union(pre.FunctionTransformer(abs)), lm.Ridge()), "value", "FunctionT"),
        (make_pipeline(pre.MinMaxScaler(clip=True), lm.Ridge()), "value", "with clip=True"),
        (make_pipeline(SimpleImputer(missing_values=0), lm.Ridge()), "value", "missing_values=0"),
        (scaled(svm.SVC()), "binary", "SVC with kernel='rbf' is not a linear"),
        (DecisionTreeClassifier(), "binary", "DecisionTreeClassifier is not a linear"),
        (lm.PoissonRegressor(), "counts", "PoissonRegressor .* not a linear function"),
        (TransformedTargetRegressor(func=np.log, inverse_func=np.exp), "counts", "not a linear"),
        (svm.OneClassSVM(kernel="linear"), "value", "OneClassSVM .* not a linear classifier"),
    ],
    ids=lambda value: " ".join(str(value).split())[-30:],
)
def test_what_is_not_linear_is_refused_by_name(model, target, message):
    with pytest.raises(ValueError, match=message):
        quadir.linear_weights(clone(model).fit(ROWS, TARGETS[target]))


def test_other_mistakes_are_named(codec):
    codes, narrow = codec.encode(ROWS), lm.Ridge().fit(ROWS[:, :5], TARGETS["value"])
    for model, device, message in [
        (scaled(lm.Ridge()), "numpy", "not fitted"),
        (np.ones(6), "numpy", "expected a fitted scikit-learn model, got ndarray"),
        (narrow, "numpy", "the model takes 5 columns, but the codec has 6"),
        (lm.Ridge().fit(ROWS, TARGETS["value"]), None, "device must be a name"),
    ]:
        with pytest.raises(ValueError, match=message):
            quadir.predict(model, codec, codes, device)
