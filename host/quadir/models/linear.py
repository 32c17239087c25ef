"""Users' own scikit-learn linear models and linear pipelines, run on a codec's codes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.utils.validation import check_is_fitted

from quadir.codecs.checks import check_column_order
from quadir.codecs.decoder import Decoder
from quadir.devices.base import Device
from quadir.models.running import best_class, run_tables, squeezed
from quadir.models.steps import dense, nameless, pull_back
from quadir.scoring import ScoreTables, fitted_form

PROBE_ROWS = 12
PROBE_TOLERANCE = 1e-5


def predict(
    model: Any, codec: Decoder, codes: ArrayLike, device: Device | str = "numpy"
) -> np.ndarray:
    """`model.predict(codec.decode(codes))`, computed on the codes, on a device or its name."""
    linear = LinearModel.of(model)
    return run_tables(linear.tables(codec), codes, device, linear.head.predictions)


def decision_function(
    model: Any, codec: Decoder, codes: ArrayLike, device: Device | str = "numpy"
) -> np.ndarray:
    """As `predict`, but a classifier gives the scores of its own `decision_function`."""
    linear = LinearModel.of(model)
    return run_tables(linear.tables(codec), codes, device, linear.head.decisions)


def linear_weights(model: Any) -> np.ndarray:
    """The model's (d, k) weights on the raw columns, for `Quadir.fit(X, weights=...)`."""
    return LinearModel.of(model).weights


@dataclass(frozen=True, eq=False)
class Head:
    """Turns linear scores into what a regressor returns."""

    output_shape: tuple[int, ...]

    def decisions(self, scores: np.ndarray) -> np.ndarray:
        return scores.reshape(len(scores), *self.output_shape)

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return self.decisions(scores)


class MultiLabelHead(Head):
    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return (scores > 0).astype(np.int64)


@dataclass(frozen=True, eq=False)
class ClassHead(Head):
    classes: np.ndarray

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        return best_class(scores, self.classes)


@dataclass(frozen=True, eq=False)
class VotingHead(ClassHead):
    """One score per pair of classes, as in SVC. A positive score votes for the first."""

    break_ties: bool
    by_pair: bool

    def decisions(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.by_pair else self._votes_and_margins(scores)

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        votes = self._votes_and_margins(scores)
        return best_class(votes if self.break_ties else np.rint(votes), self.classes)

    def _votes_and_margins(self, scores: np.ndarray) -> np.ndarray:
        """Votes, plus under a third of a vote that grows with the summed margins."""
        count, end = len(self.classes), 0
        votes, margins = np.zeros((2, len(scores), count))
        for first in range(count - 1):
            pairs = scores[:, end : (end := end + count - 1 - first)]
            votes[:, first] += np.sum(pairs > 0, axis=1)
            votes[:, first + 1 :] += pairs <= 0
            margins[:, first] += pairs.sum(axis=1)
            margins[:, first + 1 :] -= pairs
        return votes + margins / (3 * np.abs(margins) + 3)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A fitted model flattened to `head(X @ weights + intercepts)`."""

    weights: np.ndarray
    intercepts: np.ndarray
    head: Head
    column_names: np.ndarray | None

    @classmethod
    def of(cls, model: Any) -> "LinearModel":
        if not isinstance(model, BaseEstimator):
            raise ValueError(f"expected a fitted scikit-learn model, got {type(model).__name__}")
        check_is_fitted(model)
        weights, intercepts, head = _flatten(model)
        return cls(weights, intercepts, head, getattr(model, "feature_names_in_", None))

    def tables(self, codec: Decoder) -> ScoreTables:
        """The integer tables that give this model's linear scores from a codec's codes."""
        columns = fitted_form(codec).columns
        if len(self.weights) != columns:
            raise ValueError(
                f"the model takes {len(self.weights)} columns, but the codec has {columns}"
            )
        names = getattr(codec, "feature_names_in_", None)
        if names is not None and self.column_names is not None:
            for place, (ours, theirs) in enumerate(zip(self.column_names, names, strict=True)):
                if ours != theirs:
                    raise ValueError(
                        f"column {place} is {ours!r} to the model, but {theirs!r} to the codec"
                    )
        elif self.column_names is not None:
            check_column_order(codec.headings_, self.column_names, "the model has column")
        tables = ScoreTables.from_codec(codec, self.weights)
        return replace(tables, offset=tables.offset + self.intercepts)


def _flatten(model: Any) -> tuple[np.ndarray, np.ndarray, Head]:
    if isinstance(model, FrozenEstimator):
        return _flatten(model.estimator)
    if hasattr(model, "best_estimator_"):
        return _flatten(model.best_estimator_)
    if isinstance(model, Pipeline):
        weights, intercepts, head = _flatten(model[-1])
        weights, offset = pull_back(Pipeline(model.steps[:-1]), weights)
        return weights, intercepts + offset, head
    if type(model) in (OneVsRestClassifier, MultiOutputRegressor):
        columns, constants, _ = zip(*map(_flatten, model.estimators_), strict=True)
        weights, intercepts = np.hstack(columns), np.hstack(constants)
        if is_regressor(model):
            return weights, intercepts, Head(intercepts.shape)
        shape = squeezed(weights).shape[1:]
        head = MultiLabelHead(shape) if model.multilabel_ else ClassHead(shape, model.classes_)
        return weights, intercepts, head
    return _flatten_estimator(nameless(model))


def _flatten_estimator(model: Any) -> tuple[np.ndarray, np.ndarray, Head]:
    """Read `coef_`, then check on made-up rows that the model does nothing else with it."""
    name, classifier = type(model).__name__, is_classifier(model)
    method = "decision_function" if classifier else "predict"
    if not ((classifier or is_regressor(model)) and hasattr(model, "coef_")) or not hasattr(
        model, method
    ):
        kernel = f" with kernel={model.kernel!r}" if hasattr(model, "kernel") else ""
        raise ValueError(
            f"{name}{kernel} is not a linear classifier or regressor, so it cannot run on codes; "
            "for a non-linear model, use predict_codes of a LookupClassifier or LookupRegressor"
        )
    weights = np.atleast_2d(dense(model.coef_)).T
    voting = isinstance(model, SVC | NuSVC) and len(model.classes_) > 2
    probes = _probes(weights)
    outputs, predictions = getattr(model, method)(probes), model.predict(probes)
    intercepts = model.intercept_ if voting else np.atleast_1d(outputs[0])
    shape = outputs.shape[1:]
    if not classifier:
        head = Head(shape)
    elif voting:
        by_pair = model.decision_function_shape == "ovo"
        head = VotingHead(shape, model.classes_, model.break_ties, by_pair)
    else:
        head = MultiLabelHead(shape) if predictions.ndim == 2 else ClassHead(shape, model.classes_)
    if not _agrees(probes[1:] @ weights, intercepts, head, outputs[1:], predictions[1:]):
        raise ValueError(
            f"{name} has coefficients, but its output is not a linear function of them, "
            "so it cannot run on codes"
        )
    return weights, dense(intercepts), head


def _probes(weights: np.ndarray) -> np.ndarray:
    """A row of zeros, then rows whose scores are some units in size."""
    sizes = np.linalg.norm(weights, axis=1) * np.sqrt(len(weights))
    rows = np.random.default_rng(0).standard_normal((PROBE_ROWS, len(weights)))
    return rows * np.arange(PROBE_ROWS)[:, None] / np.where(sizes > 0, sizes, 1)


def _agrees(
    sums: np.ndarray, intercepts: np.ndarray, head: Head, outputs: np.ndarray, labels: np.ndarray
) -> bool:
    if intercepts.shape != sums.shape[1:]:
        return False
    scores = sums + intercepts
    decisions = head.decisions(scores)
    close = np.abs(decisions - outputs).max() <= PROBE_TOLERANCE * np.abs(scores).max()
    return close and (type(head) is Head or np.array_equal(head.predictions(scores), labels))
