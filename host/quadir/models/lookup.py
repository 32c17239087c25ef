"""Ensembles of lookup tables that run on the weighted-sum kernel, as scikit-learn estimators."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from quadir.codecs.base import as_rows, encode_rows, generator
from quadir.codecs.checks import check_finite, check_integer, check_window_bits
from quadir.codecs.form import pack_windows
from quadir.devices.base import Device
from quadir.models import storage
from quadir.models.losses import Labels, Values
from quadir.models.running import best_class, run_tables, squeezed
from quadir.models.training import Trainer
from quadir.models.windows import Windows
from quadir.scoring import ScoreTables

MAX_BITS = 4096
MAX_SCORES = 4096
SAMPLE_ROWS = 100_000
SAMPLE_VALUES = 32_000_000
WIDE_SAMPLE_ROWS = 2_000
LOGIT_ERROR = 0.01  # no fit knows its logits better, so the tables need not be finer
VALUE_ERROR = 1e-3  # the same for values, as a share of their spread


class LookupModel(BaseEstimator):
    """What the classifier and the regressor share."""

    windows_: Windows
    tables_: ScoreTables

    def __init__(self, bits: int = 256, *, window_bits: int = 8, random_state: Any = 0) -> None:
        self.bits = bits
        self.window_bits = window_bits
        self.random_state = random_state

    def encode(self, X: Any) -> np.ndarray:
        """Rows (n, d) to uint8 codes (n, bits // 8). A row's code depends on that row alone."""
        check_is_fitted(self, "tables_")
        _, windows, cells = self.tables_.tables.shape

        def encode_block(block: np.ndarray) -> np.ndarray:
            return pack_windows(self.windows_.indexes(block, windows), cells.bit_length() - 1)

        return encode_rows(as_rows(self, X, reset=False), self.tables_.row_bytes, encode_block)

    def predict(self, X: Any) -> np.ndarray:
        """Exactly what every device predicts from the rows' codes."""
        return self.predict_codes(self.encode(X))

    def predict_codes(self, codes: ArrayLike, device: Device | str = "numpy") -> np.ndarray:
        """Predictions from `encode`'s codes, on an open device or one given by name."""
        check_is_fitted(self, "tables_")
        return run_tables(self.tables_, codes, device, self._predictions)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_is_fitted(self, "tables_")
        storage.save(self, path)

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _checked_rows(self, X: Any, y: Any) -> Any:
        self.__dict__.pop("tables_", None)  # a fit that fails must not leave half of an older one
        check_integer("bits", self.bits, 8, MAX_BITS)
        check_window_bits(self.window_bits)
        if self.bits % 8:
            raise ValueError(f"bits must be a multiple of 8, got {self.bits}")
        rows = as_rows(self, X, reset=True)
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        return rows

    def _sample(
        self, rows: Any, strata: np.ndarray, scores: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Row numbers and rows, shuffled so that any first part has each stratum's share."""
        check_consistent_length(np.empty((rows.shape[0], 0)), strata)
        if scores > MAX_SCORES:
            raise ValueError(f"y has {scores} classes or outputs, and the limit is {MAX_SCORES}")
        counts = np.bincount(strata)
        order = np.lexsort((rng.random(len(strata)), strata))
        progress = np.concatenate([np.arange(count) / count for count in counts])
        size = np.clip(SAMPLE_VALUES // max(rows.shape[1], scores), WIDE_SAMPLE_ROWS, SAMPLE_ROWS)
        numbers = order[np.argsort(progress, kind="stable")[:size]]
        rising, places = np.unique(numbers, return_inverse=True)
        picked = np.asarray(rows[rising])
        check_finite(picked, rising)
        return numbers, picked[places].astype(np.float64, copy=False)

    def _train(self, sample: np.ndarray, targets: Values, rng: np.random.Generator) -> np.ndarray:
        """Set `windows_`, and give the float tables (scores, windows, cells)."""
        windows, cells = int(self.bits // self.window_bits), 1 << int(self.window_bits)
        self.windows_, tables = Trainer(sample, targets, windows, cells, rng).fit()
        return tables.transpose(2, 0, 1).astype(np.float64)


class LookupClassifier(ClassifierMixin, LookupModel):
    """A non-linear classifier: each class's score is a sum of one table entry per window.

    A window is the mixed-radix index of a few quantised features or learned coordinates.

    Parameters
    ----------
    bits : per row, a multiple of 8.
    window_bits : 8 or 4, the width of the kernel's table addresses.
    random_state : seeds the fit.

    Attributes
    ----------
    classes_ : the labels, in the order of the scores.
    tables_ : the integer tables that `device.score` takes.
    windows_ : the projection and thresholds that make the codes.
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        rows, rng = self._checked_rows(X, y), generator(self.random_state)
        labels = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        count = len(self.classes_)
        if count < 2:
            raise ValueError(f"y must have at least 2 classes, got 1 class: {self.classes_[0]}")
        numbers, sample = self._sample(rows, codes, count, rng)
        scored = np.arange(1 if count == 2 else 0, count)
        targets = Labels(np.equal.outer(codes[numbers], scored).astype(np.float32))
        tables = self._train(sample, targets, rng)
        zeros = np.zeros(len(tables))
        self.tables_ = ScoreTables.from_floats(tables, zeros, zeros + LOGIT_ERROR)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Logits (n, classes), or (n,) for the second of two classes."""
        return self.decision_function_codes(self.encode(X))

    def decision_function_codes(
        self, codes: ArrayLike, device: Device | str = "numpy"
    ) -> np.ndarray:
        check_is_fitted(self, "tables_")
        return run_tables(self.tables_, codes, device, squeezed)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.predict_proba_codes(self.encode(X))

    def predict_proba_codes(self, codes: ArrayLike, device: Device | str = "numpy") -> np.ndarray:
        check_is_fitted(self, "tables_")
        return run_tables(self.tables_, codes, device, _probabilities)

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        return best_class(scores, self.classes_)


class LookupRegressor(MultiOutputMixin, RegressorMixin, LookupModel):
    """A non-linear regressor: each output is a sum of one table entry per window.

    It has the parameters, `tables_` and `windows_` of `LookupClassifier`. y is (n,) or (n, k).
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        rows, rng = self._checked_rows(X, y), generator(self.random_state)
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        self.output_shape_ = values.shape[1:]
        values = values.reshape(len(values), -1)
        check_finite(values, range(len(values)))
        numbers, sample = self._sample(rows, np.zeros(len(values), int), values.shape[1], rng)
        mean, spread = values[numbers].mean(axis=0), values[numbers].std(axis=0)
        standard = (values[numbers] - mean) / np.where(spread > 0, spread, 1)
        tables = self._train(sample, Values(standard.astype(np.float32)), rng)
        self.tables_ = ScoreTables.from_floats(
            tables * spread[:, None, None], mean, VALUE_ERROR * spread
        )
        return self

    def _predictions(self, scores: np.ndarray) -> np.ndarray:
        return scores.reshape(len(scores), *self.output_shape_)


def _probabilities(scores: np.ndarray) -> np.ndarray:
    return expit(scores * [-1, 1]) if scores.shape[1] == 1 else softmax(scores, axis=1)
