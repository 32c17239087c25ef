"""What a lookup model is fitted to: labels under a logistic link, or values under squared error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax


@dataclass(frozen=True)
class Values:
    """Standardised float32 targets (n, scores)."""

    values: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> "Values":
        return type(self)(self.values[rows])

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def constant(self) -> np.ndarray:
        """The best scores that ignore the rows."""
        return self.values.mean(axis=0)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss summed over rows, and its gradient."""
        errors = scores - self.values
        return float(np.sum(errors * errors, dtype=np.float64)) / 2, errors

    def curvature(self, scores: np.ndarray) -> float:
        """The loss's mean second derivative."""
        return 1.0

    def errors(self, scores: np.ndarray) -> np.ndarray:
        """Each row's squared error, to compare fits by. For labels this is the Brier score."""
        misses = self.expected(scores) - self.values
        return np.einsum("ij,ij->i", misses, misses, dtype=np.float64)


class Labels(Values):
    """One-hot labels, or a single column where there are two classes."""

    def constant(self) -> np.ndarray:
        shares = (self.values.sum(axis=0) + 0.5) / (len(self.values) + 1)
        return np.log(shares / (1 - shares) if self.width == 1 else shares * self.width)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores) if self.width == 1 else softmax(scores, axis=1)

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        if self.width == 1:
            total = np.sum(np.logaddexp(0, scores) - scores * self.values, dtype=np.float64)
            return float(total), expit(scores) - self.values
        shifted = scores - scores.max(axis=1, keepdims=True)
        picked = np.einsum("ij,ij->i", shifted, self.values)
        # The floor keeps the odds clear of subnormal numbers, which are slow.
        odds = np.exp(np.maximum(shifted, -30, out=shifted), out=shifted)
        sums = odds.sum(axis=1)
        odds /= sums[:, None]
        odds -= self.values
        return float(np.sum(np.log(sums) - picked, dtype=np.float64)), odds

    def curvature(self, scores: np.ndarray) -> float:
        shares = self.expected(scores)
        return float(np.mean(shares * (1 - shares))) + 1e-6
