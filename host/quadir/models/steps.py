"""The steps of a scikit-learn pipeline, as affine maps that weights can be pulled back through."""

import copy
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import decomposition, preprocessing, random_projection
from sklearn.cluster import FeatureAgglomeration
from sklearn.compose import ColumnTransformer
from sklearn.cross_decomposition import CCA, PLSSVD, PLSCanonical, PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import FeatureUnion, Pipeline

from quadir.codecs.checks import chunks

# A step this long drowns any offset, so a slope is read off to full precision. It scales exactly.
FAR = 2.0**100
# These are matched by exact type, since a subclass may transform in any way.
SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
PROJECTIONS = (
    decomposition.PCA,
    decomposition.IncrementalPCA,
    decomposition.TruncatedSVD,
    decomposition.FactorAnalysis,
    decomposition.FastICA,
    random_projection.GaussianRandomProjection,
    random_projection.SparseRandomProjection,
    LinearDiscriminantAnalysis,
    NeighborhoodComponentsAnalysis,
    FeatureAgglomeration,
    PLSRegression,
    PLSCanonical,
    PLSSVD,
    CCA,
    SimpleImputer,
    KNNImputer,
)


def pull_back(step: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """W and b such that `step.transform(X) @ weights == X @ W + b` for all finite X."""
    offset = np.zeros(weights.shape[1])
    kind = type(step)
    if _is_identity(step):
        return weights, offset
    if kind is FrozenEstimator:
        return pull_back(step.estimator, weights)
    if kind is Pipeline:
        for _, inner in reversed(step.steps):
            weights, part = pull_back(inner, weights)
            offset += part
        return weights, offset
    if kind in (ColumnTransformer, FeatureUnion):
        return _pull_back_branches(step, weights)
    if isinstance(step, SelectorMixin):
        support = step.get_support()
        spread = np.zeros((len(support), weights.shape[1]))
        spread[support] = weights
        return spread, offset
    _check_affine(step)
    transform, columns = nameless(step).transform, step.n_features_in_
    origin = dense(transform(np.zeros((1, columns))))[0]
    if kind in SCALERS:
        slopes = (dense(transform(np.full((1, columns), FAR)))[0] - origin) / FAR
        return slopes[:, None] * weights, origin @ weights
    parts = [
        (dense(transform(FAR * np.eye(part.stop - part.start, columns, part.start))) - origin)
        @ weights
        for part in chunks(columns, columns)
    ]
    return np.vstack(parts) / FAR, origin @ weights


def nameless(estimator: Any) -> Any:
    """A copy that takes plain arrays without a warning, though it was fitted on named columns."""
    plain = copy.copy(estimator)
    vars(plain).pop("feature_names_in_", None)
    return plain


def dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if issparse(values) else values, np.float64)


def _is_identity(step: Any) -> bool:
    if type(step) is preprocessing.FunctionTransformer:
        return step.func is None
    return step is None or step == "passthrough"


def _check_affine(step: Any) -> None:
    name = type(step).__name__
    if type(step) not in SCALERS + PROJECTIONS:
        raise ValueError(
            f"the step {name} is not known to be linear, so it cannot run on codes. Apply the "
            "steps up to it before encoding, or use a LookupClassifier or LookupRegressor"
        )
    settings = step.get_params()
    non_linear = {
        "clip": bool(settings.get("clip")),
        "add_indicator": bool(settings.get("add_indicator")),
        "missing_values": str(settings.get("missing_values", "nan")) not in ("nan", "None", "<NA>"),
        "pooling_func": settings.get("pooling_func", np.mean) not in (np.mean, np.sum),
    }
    for setting, found in non_linear.items():
        if found:
            raise ValueError(f"the step {name} is not linear with {setting}={settings[setting]!r}")


def _pull_back_branches(step: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Branches that each read some columns, and whose outputs stand side by side."""
    pulled, offset = np.zeros((step.n_features_in_, weights.shape[1])), np.zeros(weights.shape[1])
    factors = step.transformer_weights or {}
    for name, branch, inputs, outputs in _branches(step):
        if outputs.stop > outputs.start:
            part, shift = pull_back(branch, factors.get(name, 1) * weights[outputs])
            np.add.at(pulled, inputs, part)
            offset += shift
    return pulled, offset


def _branches(step: Any) -> list[tuple[str, Any, np.ndarray, slice]]:
    """Each branch's name, transformer, input columns and output columns."""
    if isinstance(step, ColumnTransformer):
        # scikit-learn has no public form of the columns that it resolved from names and masks.
        inputs, outputs = step._transformer_to_input_indices, step.output_indices_
        return [(n, t, np.array(inputs[n], int), outputs[n]) for n, t, _ in step.transformers_]
    branches, end, columns = [], 0, np.arange(step.n_features_in_)
    for name, branch in step.transformer_list:
        if branch != "drop":
            width = len(columns if _is_identity(branch) else _output_names(branch))
            branches.append((name, branch, columns, slice(end, end + width)))
            end += width
    return branches


def _output_names(branch: Any) -> np.ndarray:
    if not hasattr(branch, "get_feature_names_out"):
        _check_affine(branch)
    return branch.get_feature_names_out()
