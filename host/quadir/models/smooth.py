"""Smooth fits. They supply the learned projection, and the tables that cells are shrunk toward."""

from dataclasses import dataclass

import numpy as np

from quadir.codecs.sampling import principal_axes
from quadir.codecs.thresholds import apportion, least_error, level_means
from quadir.models.losses import Values
from quadir.models.solver import Problem
from quadir.models.windows import Digit, Subset

MAX_AXES = 1024
BATCH_ROWS = 128
EPOCHS, MIN_STEPS, MAX_STEPS = 60, 1500, 8000
LEARNING_RATE = 0.01
PENALTY = 1.5
UNIT_NOISE = 0.1
INPUT_GAIN = 4.0


@dataclass(frozen=True)
class Axes:
    """Principal components of scaled rows, `rows @ matrix`, whose variances add up to 1."""

    matrix: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, centred: np.ndarray) -> "Axes":
        variances, axes = principal_axes(centred, MAX_AXES)
        total = variances.sum() or 1.0
        return cls(axes.T / np.sqrt(total), variances / total)


@dataclass(frozen=True)
class Smooth:
    """scores = bias + max(components @ directions, floors) @ slopes."""

    directions: np.ndarray
    floors: np.ndarray
    slopes: np.ndarray
    bias: np.ndarray

    def scores(self, components: np.ndarray) -> np.ndarray:
        return self.bias + np.maximum(components @ self.directions, self.floors) @ self.slopes

    def cut(
        self, components: np.ndarray, windows: int, cells: int
    ) -> tuple[list[Subset], np.ndarray]:
        """Deal the coordinates among windows, with more levels where they move the scores more.

        Returns the subsets, and the tables (windows, cells, scores) of this fit at cell means.
        """
        values = np.maximum((components @ self.directions).T, self.floors[:, None], dtype=float)
        effects = values.std(axis=1) * np.linalg.norm(self.slopes, axis=1)
        order = np.argsort(-effects, kind="stable")
        # Dealing to and fro gives every window a like share of strong and weak coordinates.
        turn = np.arange(len(order)) % max(2 * windows, 1)
        places = np.minimum(turn, 2 * windows - 1 - turn)
        subsets: list[Subset] = []
        tables = np.zeros((windows, cells, len(self.bias)), np.float32)
        for window, table in enumerate(tables):
            members = order[places == window]
            levels = _levels_by_effect(effects[members], cells)
            digits = [
                Digit(member, least_error(values[member], count))
                for member, count in zip(members.tolist(), levels.tolist(), strict=True)
            ]
            grid = np.indices([digit.levels for digit in digits]).reshape(len(digits), -1)
            for digit, level in zip(digits, grid, strict=True):
                column = values[digit.coordinate]
                means = level_means(column, digit.thresholds.searchsorted(column))
                table[: len(level)] += np.outer(means[level], self.slopes[digit.coordinate])
            subsets.append([digit for digit in digits if digit.levels > 1] or digits[:1])
        return subsets, tables

    def active_directions(self, components: np.ndarray, count: int) -> np.ndarray:
        """The directions along which the scores change most, averaged over rows."""
        active = (components @ self.directions > self.floors).astype(np.float32)
        overlap = (active.T @ active) * (self.slopes @ self.slopes.T)
        strengths, mixes = np.linalg.eigh(overlap)
        spread = self.directions @ (mixes * np.sqrt(np.maximum(strengths, 0)))
        return np.linalg.svd(spread, full_matrices=False)[0][:, :count]


def _levels_by_effect(effects: np.ndarray, cells: int) -> np.ndarray:
    """Levels in proportion to effect, which leaves the least squared error in the scores."""
    return apportion(lambda i, levels: levels / (effects[i] + 1e-30), [cells] * len(effects), cells)


def _with_ones(components: np.ndarray) -> np.ndarray:
    return np.column_stack([components, np.ones(len(components), np.float32)])


def linear_problem(components: np.ndarray, targets: Values) -> Problem:
    """Ridge or logistic regression. The last coefficient corrects the constant."""
    features = _with_ones(components)
    energy = np.einsum("ij,ij->j", features, features)
    return Problem(features, targets.constant(), targets, energy, np.ones(len(energy)))


def linear_fit(problem: Problem, coefficients: np.ndarray, most: int) -> Smooth:
    """A solved `linear_problem`, as at most `most` uncorrelated coordinates of its scores."""
    weights = coefficients[:-1].astype(np.float64)
    energies, slopes = principal_axes(np.sqrt(problem.energy[:-1, None]) * weights, len(weights))
    rank = min(most, int(np.sum(energies > 1e-8 * energies[0])))
    return Smooth(
        weights @ slopes[:rank].T,
        np.full(rank, -np.inf),
        slopes[:rank],
        problem.base + coefficients[-1],
    )


def network_fit(
    components: np.ndarray, targets: Values, units: int, rng: np.random.Generator
) -> Smooth:
    """One layer of rectified units, by Adam, with noise on the units to ready them for rounding."""
    inputs = _with_ones(INPUT_GAIN * components)
    split = inputs.shape[1] * units
    flat = np.zeros(split + units * targets.width, np.float32)
    gradient, momentum, power = (np.zeros_like(flat) for _ in range(3))
    first, second = flat[:split].reshape(-1, units), flat[split:].reshape(units, -1)
    first[:] = rng.normal(0, 0.5 / INPUT_GAIN, first.shape)
    second[:] = rng.normal(0, 0.3 / np.sqrt(units), second.shape)
    bias, batch = targets.constant(), min(BATCH_ROWS, len(inputs))
    steps = int(np.clip(EPOCHS * len(inputs) // batch, min(MIN_STEPS, 2 * len(inputs)), MAX_STEPS))
    noise = rng.normal(1, UNIT_NOISE, (8 * batch, units)).astype(np.float32)
    for step in range(steps):
        rows = rng.integers(len(inputs), size=batch)
        taken, offset = inputs[rows], rng.integers(7 * batch)
        hidden = taken @ first
        gate = (hidden > 0) * noise[offset : offset + batch]
        hidden *= gate
        _, slope = targets[rows].loss(hidden @ second + bias)
        np.matmul(hidden.T, slope, out=gradient[split:].reshape(second.shape))
        np.matmul(taken.T, slope @ second.T * gate, out=gradient[:split].reshape(first.shape))
        # The small constant keeps a dead unit's weights clear of slow subnormal numbers.
        gradient += PENALTY * batch / len(inputs) * flat + 1e-12
        momentum += 0.1 * (gradient - momentum)
        power += max(0.01, 1 / (step + 1)) * (gradient * gradient - power)
        rate = LEARNING_RATE * min(1.0, 2 - 2 * step / steps)
        flat -= rate * momentum / (np.sqrt(power) + 1e-4)
    return Smooth(INPUT_GAIN * first[:-1], -first[-1], second, bias + first[-1] @ second)
