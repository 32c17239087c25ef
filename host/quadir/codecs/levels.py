"""The quantiser of Sverdlov's note, "Quantization": levels by entropy, and a mixed-radix index."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags

from quadir.codecs.base import Codec, as_rows
from quadir.codecs.checks import check_finite, check_integer, chunks
from quadir.codecs.form import AdditiveForm
from quadir.codecs.sampling import VALIDATION_ROWS, VALIDATION_SHARE, sample_numbers
from quadir.codecs.thresholds import entropy, equal_frequency, level_means, levels_by_entropy

MAX_CELLS = 1 << 63
WINDOW_CELLS = 256


class LevelQuantizer(OneToOneFeatureMixin, Codec):
    """Cuts each feature into equally frequent levels, and numbers the cell that a row falls in.

    A feature with a share w of the total entropy gets about `cells ** w` levels. `transform`
    gives levels, and `index` one number per row. `encode` gives codes that devices compute on.

    Parameters
    ----------
    cells : the most that the levels of all features may multiply to, up to 2**63.
    random_state : seeds the choice of rows.

    Attributes
    ----------
    entropy_ : each feature's entropy in bits, over its distinct values.
    levels_ : each feature's number of levels. Their product is `cells_`.
    thresholds_ : each feature's rising thresholds. A value's level is the number that are below it.
    """

    algorithm = "LevelQuantizer (entropy-weighted levels)"
    _stored = ("entropy_", "levels_", "all_thresholds_", "all_means_")

    def __init__(self, cells: int = 4096, *, random_state: Any = 0) -> None:
        self.cells = cells
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "LevelQuantizer":
        check_integer("cells", self.cells, 1, MAX_CELLS)
        rows, rng = self._begin_fit(X)
        numbers = sample_numbers(rows.shape, rng)
        sample = np.asarray(rows[numbers])
        check_finite(sample, numbers)
        if len(sample) < 2:
            raise ValueError("too few rows to fit: got 1 sample, and at least 2 are needed")
        sample = sample[rng.permutation(len(sample))].astype(np.float64, order="F")
        counts = [np.unique(column, return_counts=True)[1] for column in sample.T]
        self.entropy_ = np.array([entropy(count) for count in counts])
        levels = levels_by_entropy(self.entropy_.tolist(), list(map(len, counts)), int(self.cells))
        # The error is measured on rows kept out of a first cut. The final cut takes every row.
        held = min(VALIDATION_ROWS, math.ceil(VALIDATION_SHARE * len(sample)))
        self._cut(sample[held:], levels)
        self._validate(sample[:held] - self.form_.mean)
        self._cut(sample, levels)
        return self

    @property
    def cells_(self) -> int:
        return math.prod(self.levels_.tolist())

    @property
    def thresholds_(self) -> list[np.ndarray]:
        return np.split(self.all_thresholds_, np.cumsum(self.levels_ - 1)[:-1])

    def transform(self, X: Any) -> np.ndarray:
        """Each feature's level, from 0: int64 (n, d)."""
        self._fitted_form()
        rows = as_rows(self, X, reset=False)
        levels = np.zeros(rows.shape, np.int64)
        levels[:, self.levels_ > 1] = self._varying_levels(rows)
        return levels

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Levels (n, d) to the mean of the training values in each."""
        self._fitted_form()
        levels = np.asarray(X)
        if levels.ndim != 2 or levels.shape[1] != len(self.levels_):
            raise ValueError(f"levels must have shape (n, {len(self.levels_)}), got {levels.shape}")
        starts = np.cumsum(self.levels_) - self.levels_
        return self.all_means_[starts + _whole_numbers("a level", levels, self.levels_ - 1)]

    def index(self, X: Any) -> np.ndarray:
        """Each row's cell, from 0 to `cells_ - 1`. The last feature varies fastest, as in NumPy."""
        self._fitted_form()
        levels = self._varying_levels(as_rows(self, X, reset=False))
        return levels @ self._strides()[self.levels_ > 1]

    def unravel(self, index: ArrayLike) -> np.ndarray:
        """The inverse of `index`: cells (n,) to levels (n, d)."""
        self._fitted_form()
        cells = _whole_numbers("an index", np.asarray(index), self.cells_ - 1)
        return cells[..., None] // self._strides() % self.levels_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _strides(self) -> np.ndarray:
        factors = np.r_[1, self.levels_[:0:-1]].astype(object)
        # A leading constant feature's stride may be 2**63, and its level is always 0.
        return np.where(self.levels_ > 1, np.cumprod(factors)[::-1], 1).astype(np.int64)

    def _varying_levels(self, rows: Any) -> np.ndarray:
        """Lower-bound search, for the features that have more than one level."""
        varying, thresholds = np.flatnonzero(self.levels_ > 1), self.thresholds_
        levels = np.empty((rows.shape[0], len(varying)), np.int64)
        for part in chunks(*rows.shape):
            block = np.asarray(rows[part])
            check_finite(block, range(part.start, part.stop))
            for place, feature in enumerate(varying):
                levels[part, place] = np.searchsorted(thresholds[feature], block[:, feature])
        return levels

    def _cut(self, sample: np.ndarray, levels: np.ndarray) -> None:
        cuts, means = [], []
        for column, count in zip(sample.T, levels.tolist(), strict=True):
            cuts.append(equal_frequency(column, count) if count > 1 else np.empty(0))
            # Taking one value off first makes a constant feature come back exactly.
            means.append(column[0] + level_means(column - column[0], cuts[-1].searchsorted(column)))
        self.levels_ = np.array([len(mean) for mean in means], np.int64)
        self.all_thresholds_, self.all_means_ = np.concatenate(cuts), np.concatenate(means)
        self.form_ = self._form(means)

    def _form(self, means: list[np.ndarray]) -> AdditiveForm:
        mean = np.array([values.mean() for values in means])
        windows = _windows(self.levels_)
        features = list(dict.fromkeys(feature for window in windows for feature, _, _ in window))
        books, starts = [], []
        for window in windows:
            radices = [radix for _, _, radix in window]
            digits = np.unravel_index(np.arange(WINDOW_CELLS) % math.prod(radices), radices)
            tables = [_digit_table(means[f] - mean[f], step, radix) for f, step, radix in window]
            books.append(np.column_stack(list(map(np.take, tables, digits))))
            starts.append(features.index(window[0][0]))
        basis = np.equal.outer(features, np.arange(len(mean))).astype(np.float64)
        return AdditiveForm.from_codebooks(mean, basis, books, starts)

    def _encode_centred(self, centred: np.ndarray) -> np.ndarray:
        windows, thresholds = _windows(self.levels_), self.thresholds_
        codes = np.zeros((len(centred), len(windows)), np.int64)
        for code, window in zip(codes.T, windows, strict=True):
            for feature, step, radix in window:
                cuts = thresholds[feature] - self.form_.mean[feature]
                code *= radix
                code += np.searchsorted(cuts, centred[:, feature]) // step % radix
        return codes.astype(np.uint8)


def _windows(levels: np.ndarray) -> list[list[tuple[int, int, int]]]:
    """The digits (feature, step, radix) in each byte, where a digit is `level // step % radix`.

    Features share a byte where they fit. One with over 256 levels takes a coarse and a fine byte.
    """
    shared: list[list[tuple[int, int, int]]] = []
    split = []
    for feature in np.argsort(-levels, kind="stable")[: max(1, np.sum(levels > 1))].tolist():
        count = int(levels[feature])
        if count > WINDOW_CELLS:
            step = -(-count // WINDOW_CELLS)
            split += [[(feature, step, -(-count // step))], [(feature, 1, step)]]
            continue
        roomy = (w for w in shared if count * math.prod(r for _, _, r in w) <= WINDOW_CELLS)
        window = next(roomy, [])
        if not window:
            shared.append(window)
        window.append((feature, 1, count))
    return split + shared


def _digit_table(means: np.ndarray, step: int, radix: int) -> np.ndarray:
    """What each value of a digit adds. A fine digit gives the mean of what its coarse one left."""
    level = np.arange(len(means))
    if step * radix < len(means):
        means = means - level_means(means, level // radix)[level // radix]
    return level_means(means, level // step % radix)


def _whole_numbers(what: str, values: np.ndarray, most: np.ndarray | int) -> np.ndarray:
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{what} must be a whole number, got {values.dtype}")
    wrong = ~((values >= 0) & (values <= most) & (values == np.floor(values)))
    if wrong.any():
        limit = np.broadcast_to(most, values.shape)[wrong][0]
        raise ValueError(f"{what} must be a whole number from 0 to {limit}, got {values[wrong][0]}")
    return values.astype(np.int64)
