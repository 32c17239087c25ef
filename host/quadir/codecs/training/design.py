"""The first codebooks: wide windows while the rows cluster, then overlapping bands."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from tqdm import tqdm

from quadir.codecs import kernels
from quadir.codecs.rates import distortion, rates, water_level
from quadir.codecs.search import Window
from quadir.codecs.training.effort import Effort
from quadir.codecs.training.kmeans import kmeans
from quadir.codecs.training.synthesis import Rows

EFFICIENCY = 0.88  # a band's bit does this share of what rate-distortion theory allows
WIDE_EFFICIENCY = 0.88
ERROR_FLOOR = 1e-14  # of the rows' energy; float32 resolves no less
BAND_QUANTILES = (0.03, 0.99)  # coordinates with the rest of a band's bits are not worth searching


@dataclass
class Design:
    """Windows over `latent @ rotation`, and each one's metric for the search.

    A metric is the inverse of the variances that its window should leave. A path is then judged
    by how likely its residual is, so an error that later windows will remove counts for little.
    """

    rotation: np.ndarray
    windows: list[Window]
    metrics: np.ndarray


def noise_level(variances: np.ndarray, bits: float) -> float:
    """The error per coordinate that `bits` in bands will leave."""
    return max(water_level(variances, EFFICIENCY * bits), ERROR_FLOOR)


def design_windows(
    rows: Rows,
    bits: int,
    window_bits: int,
    effort: Effort,
    rng: np.random.Generator,
    progress: tqdm,
) -> Design:
    """Fit one window after another to what those before it leave. This uses `rows` up."""
    rotation, wide = _wide_windows(rows, bits, window_bits, effort, rng)
    progress.update(len(wide))
    bits -= window_bits * len(wide)
    variances = rows.variances()
    noise = noise_level(variances, bits)
    metrics = []
    for window in reversed(wide):
        metrics.append(1 / np.maximum(variances, noise))
        variances = variances + window.energies
    metrics.reverse()
    windows = [Window(0, window.book) for window in wide]

    variances = rows.variances()
    schedule = BandSchedule(rates(variances, noise), effort.overlap_bits)
    for left in range(bits, 0, -window_bits):
        span, metric = schedule.next_band(variances, noise_level(variances, left), window_bits)
        book = np.zeros((1 << window_bits, 0), np.float32)
        if span.stop > span.start:
            band = Rows(np.ascontiguousarray(rows.values[:, span]), rows.weights)
            book, index = kmeans(band, 1 << window_bits, metric[span], effort.kmeans_steps, rng)
            kernels.subtract_levels(rows.values, span.start, index, book)
            variances[span] = rows.variances(span)
        windows.append(Window(span.start, book))
        metrics.append(metric)
        progress.update()
    return Design(rotation, windows, np.array(metrics, np.float32))


@dataclass
class _WideWindow:
    book: np.ndarray
    shares: np.ndarray

    @property
    def energies(self) -> np.ndarray:
        return self.shares @ self.book**2


def _wide_windows(
    rows: Rows, bits: int, window_bits: int, effort: Effort, rng: np.random.Generator
) -> tuple[np.ndarray, list[_WideWindow]]:
    """Add windows over all coordinates while they gain more than bands would from their bits.

    After each, the coordinates turn to the principal axes of what is left.
    """
    count, rank = rows.values.shape
    levels = 1 << window_bits
    rotation, windows = np.eye(rank), list[_WideWindow]()
    variances = rows.variances()
    for left in range(bits, max(bits - effort.wide_bits, 0), -window_bits):
        noise = noise_level(variances, left)
        book, index = kmeans(
            rows,
            levels,
            np.ones(rank),
            effort.kmeans_steps,
            rng,
            lambda remaining, noise=noise: 1 / np.maximum(remaining, noise),  # type: ignore[misc]
        )
        residuals = rows.values - book[index]
        remaining, axes = np.linalg.eigh(_covariance(residuals, rows.weights))
        remaining, axes = np.maximum(remaining[::-1], 0), axes[:, ::-1]
        with_window = distortion(remaining, WIDE_EFFICIENCY * (left - window_bits))
        if with_window >= distortion(variances, WIDE_EFFICIENCY * left):
            break
        windows.append(_WideWindow(book, np.bincount(index, rows.weights, levels) / count))
        turn = axes.astype(np.float32)
        rows.values, rotation, variances = residuals @ turn, rotation @ axes, remaining
        for window in windows:
            window.book = window.book @ turn
    return rotation, windows


def _covariance(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = values * np.sqrt(weights / len(values))[:, None]
    return (weighted.T @ weighted).astype(np.float64)


class BandSchedule:
    """Slides a band along the coordinates, from the largest to the smallest.

    Lay the coordinates' bits end to end. Coordinate i gets its own at an even pace while the front
    crosses its stretch and `overlap_bits` more, so that each window shares coordinates with its
    neighbours. Searched together, such windows act like a trellis code, and recover much of what
    separate small codebooks lose.
    """

    def __init__(self, planned_bits: np.ndarray, overlap_bits: int) -> None:
        self._planned = planned_bits
        self._starts = np.cumsum(planned_bits) - planned_bits
        self._lengths = planned_bits + overlap_bits

    def next_band(
        self, variances: np.ndarray, noise: float, window_bits: int
    ) -> tuple[slice, np.ndarray]:
        """The next window's coordinates, and its metric over all coordinates."""
        needed = rates(variances, noise)
        if needed.sum() == 0:
            return slice(0, 0), np.full(len(variances), 1 / noise)

        def postponed(front: float) -> np.ndarray:
            share = np.clip(1 - (front - self._starts) / self._lengths, 0, 1)
            return np.minimum(needed, self._planned * share)

        def surplus(front: float) -> float:
            return float(np.sum(needed - postponed(front))) - EFFICIENCY * window_bits

        front = float(np.max(self._starts + self._lengths))
        if surplus(0) >= 0:
            front = 0
        elif surplus(front) > 0:
            front = brentq(surplus, 0, front, xtol=1e-3)
        later = postponed(front)
        spent = np.cumsum(needed - later)
        first, last = np.searchsorted(spent, spent[-1] * np.array(BAND_QUANTILES))
        return slice(int(first), int(last) + 1), 1 / (noise * 4**later)
