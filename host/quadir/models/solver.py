"""Penalised fits of scores that are linear in their coefficients, and the choice of penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from quadir.models.losses import Values

ITERATIONS = 40
TOLERANCE = 1e-4
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Problem:
    """Minimise loss(base + features @ c) + penalty / 2 · Σ_j |c_j|² / prior_j.

    `features` is a matrix or a LinearOperator. Its columns should be nearly orthogonal, with
    squared norms `energy`, which makes a diagonal preconditioner nearly exact.
    """

    features: Any
    base: np.ndarray
    targets: Values
    energy: np.ndarray
    prior: np.ndarray

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        return self.base + self.features @ coefficients

    def path(self, penalties: Sequence[float]) -> Iterator[np.ndarray]:
        """The coefficients at each penalty, each solved from the one before."""
        coefficients = np.zeros((len(self.prior), self.targets.width), np.float32)
        for penalty in penalties:
            coefficients = self._solve(penalty, coefficients)
            yield coefficients

    def _solve(self, penalty: float, start: np.ndarray) -> np.ndarray:
        stiffness = (penalty / self.prior)[:, None].astype(np.float32)
        curvature = self.targets.curvature(self.scores(start))
        step = (curvature * self.energy[:, None] + stiffness).astype(np.float32) ** -0.5
        transposed = self.features.T

        def coefficients(point: np.ndarray) -> np.ndarray:
            return step * point.astype(np.float32).reshape(start.shape)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            current = coefficients(point)
            loss, slope = self.targets.loss(self.scores(current))
            pull = stiffness * current
            gradient = step * (transposed @ slope + pull)
            return loss + float(np.vdot(pull, current)) / 2, gradient.ravel().astype(np.float64)

        options = {"maxiter": ITERATIONS, "ftol": TOLERANCE, "maxcor": 5, "maxls": 10}
        found = minimize(
            objective, (start / step).ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return coefficients(found.x)


@dataclass(frozen=True)
class Trial:
    """The falling penalties that led to a fit, and its error on each validation row."""

    penalties: Sequence[float]
    errors: np.ndarray

    @property
    def error(self) -> float:
        return float(self.errors.mean())

    def clearly_beats(self, other: "Trial") -> bool:
        gains = other.errors - self.errors
        return gains.mean() > STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))


def tune(problem: Problem, held: Problem, penalties: Sequence[float]) -> Trial:
    """Lower the penalty until the error on the validation rows of `held` turns up."""
    best = untuned(held)
    for count, coefficients in enumerate(problem.path(penalties), 1):
        trial = Trial(penalties[:count], held.targets.errors(held.scores(coefficients)))
        if trial.error < best.error:
            best = trial
        elif trial.error > 1.02 * best.error or count > len(best.penalties) + 2:
            break
    return best


def untuned(held: Problem) -> Trial:
    return Trial((), held.targets.errors(held.scores(refit(held, ()))))


def refit(problem: Problem, penalties: Sequence[float]) -> np.ndarray:
    """The coefficients at the last of `penalties`, or zeros where there are none."""
    zeros = np.zeros((len(problem.prior), problem.targets.width), np.float32)
    return [zeros, *problem.path(penalties)][-1]
