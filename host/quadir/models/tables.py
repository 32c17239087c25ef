"""The joint fit of all tables: a smooth fit's values, plus corrections that vary slowly by cell."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator

from quadir.models.losses import Values
from quadir.models.solver import Problem
from quadir.models.windows import Subset

MAX_COEFFICIENTS = 100_000
MIN_MODES = 16
# Corrections are a Gaussian process whose correlation falls by e over this share of a coordinate.
CORRELATION_LENGTH = 0.5


class Tables:
    """Tables (windows, cells, scores) of the form `smooth + modes @ coefficients`."""

    def __init__(self, subsets: Sequence[Subset], smooth: np.ndarray) -> None:
        windows, cells, width = smooth.shape
        count = min(cells, max(MIN_MODES, MAX_COEFFICIENTS // (windows * width)))
        self._smooth = smooth
        self._modes = np.zeros((windows, cells, count), np.float32)
        self._prior = np.full((windows, count), 1e-9)
        for modes, prior, subset in zip(self._modes, self._prior, subsets, strict=True):
            variances, shapes = zip(*(_modes(digit.levels) for digit in subset), strict=True)
            variance = functools.reduce(np.kron, variances)
            kept = np.argsort(-variance, kind="stable")[:count]
            prior[: len(kept)] = variance[kept]
            modes[: len(variance), : len(kept)] = functools.reduce(np.kron, shapes)[:, kept]

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        return self._smooth + self._corrections(coefficients)

    def problem(self, indexes: np.ndarray, targets: Values) -> Problem:
        """The fit of the coefficients to rows with these indexes (rows, windows)."""
        windows, cells, count = self._modes.shape
        width = self._smooth.shape[2]
        picked = (indexes + cells * np.arange(windows, dtype=np.int32)).ravel()
        one_hot = csr_array(
            (np.ones(len(picked), np.float32), picked, np.arange(0, len(picked) + 1, windows)),
            (len(indexes), windows * cells),
        )
        transposed = one_hot.T

        def forward(coefficients: np.ndarray) -> np.ndarray:
            return one_hot @ self._corrections(coefficients).reshape(-1, width)

        def backward(slope: np.ndarray) -> np.ndarray:
            by_cell = (transposed @ slope).reshape(windows, cells, width)
            return (self._modes.transpose(0, 2, 1) @ by_cell).reshape(-1, width)

        shape = (len(indexes), windows * count)
        features = LinearOperator(shape, forward, backward, forward, np.float32, backward)
        rows = np.bincount(picked, minlength=windows * cells).reshape(windows, 1, cells)
        base = one_hot @ self._smooth.reshape(-1, width)
        return Problem(
            features, base, targets, (rows @ self._modes**2).ravel(), self._prior.ravel()
        )

    def _corrections(self, coefficients: np.ndarray) -> np.ndarray:
        return self._modes @ coefficients.reshape(len(self._modes), -1, self._smooth.shape[2])


@functools.cache
def _modes(levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors of the corrections' covariance along one coordinate."""
    places = np.linspace(0, 1 / CORRELATION_LENGTH, levels)
    return np.linalg.eigh(np.exp(-np.abs(places[:, None] - places)))
