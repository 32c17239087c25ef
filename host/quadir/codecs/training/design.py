"""The first codebooks: wide windows while the rows cluster, then overlapping bands."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from quadir.codecs import kernels
from quadir.codecs.rates import rates, water_level
from quadir.codecs.search import Window, nearest
from quadir.codecs.training.effort import Effort
from quadir.codecs.training.kmeans import kmeans
from quadir.codecs.training.ladders import Ladders, ladder_levels
from quadir.codecs.training.synthesis import Rows

EFFICIENCY = 0.88  # a band's bit does this share of what rate-distortion theory allows
WIDE_GAIN = 0.78  # and a wide window's bit must do this much on held-back rows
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


class Designer:
    """Fits one window after another to what those before it leave of `rows`, which it uses up."""

    def __init__(
        self, rows: Rows, bits: int, window_bits: int, effort: Effort, rng: np.random.Generator
    ) -> None:
        self._rows, self._bits_left, self._window_bits = rows, bits, window_bits
        self._effort, self._rng = effort, rng
        self._variances = rows.variances()
        self._rotation = np.eye(len(self._variances))
        self._windows: list[Window] = []

    def design(self, held_back: np.ndarray, progress: tqdm) -> Design:
        shares = self._add_wide_windows(held_back)
        progress.update(len(shares))
        noise, variances = self._noise(), self._variances
        metrics: list[np.ndarray] = []
        for window, share in zip(self._windows[::-1], shares[::-1], strict=True):
            metrics.insert(0, _inverse(variances, noise))
            variances = variances + share @ window.book**2
        overlap = self._effort.overlap_bits
        ladders = Ladders(self._rows.values, 1 << self._window_bits)
        for span, metric in plan_bands(
            self._variances, self._bits_left, self._window_bits, overlap
        ):
            if span.stop > span.start:
                self._add_band(span, metric, ladders)
            else:
                self._windows.append(Window(*ladders.whole_window(noise)))
            metrics.append(metric)
            progress.update()
        return Design(self._rotation, self._windows, np.array(metrics, np.float32))

    def _noise(self) -> float:
        return noise_level(self._variances, self._bits_left)

    def _add_wide_windows(self, held_back: np.ndarray) -> list[np.ndarray]:
        """Add windows over all coordinates while they do more for held-back rows than bands would.

        After each, the coordinates turn to the principal axes of what is left. Returns the share
        of the rows that each of their levels takes.
        """
        rows, levels, shares = self._rows, 1 << self._window_bits, []
        for _ in range(min(self._bits_left, self._effort.wide_bits) // self._window_bits):
            noise, plain = self._noise(), np.ones(len(self._variances))
            metric_for = partial(_inverse, noise=noise)
            steps = self._effort.kmeans_steps
            book, index = kmeans(rows, levels, plain, steps, self._rng, metric_for)
            residuals = rows.values - book[index]
            metric = metric_for(Rows(residuals, rows.weights).variances())
            remaining, axes = np.linalg.eigh(_covariance(residuals, rows.weights))
            turn = axes[:, ::-1].astype(np.float32)
            unexplained = (held_back - book[nearest(held_back, book, metric)]) @ turn
            gain = _information(held_back, noise) - _information(unexplained, noise)
            if gain < WIDE_GAIN * self._window_bits:
                break
            shares.append(np.bincount(index, rows.weights, levels) / len(index))
            self._windows = [Window(0, w.book @ turn) for w in (*self._windows, Window(0, book))]
            self._rotation = self._rotation @ axes[:, ::-1]
            self._variances = np.maximum(remaining[::-1], 0)
            self._bits_left -= self._window_bits
            rows.values, held_back = residuals @ turn, unexplained
        return shares

    def _add_band(self, span: slice, metric: np.ndarray, ladders: Ladders) -> None:
        rows, levels = self._rows, 1 << self._window_bits
        levels -= ladder_levels(span, levels)
        band = Rows(np.ascontiguousarray(rows.values[:, span]), rows.weights)
        book, index = kmeans(band, levels, metric[span], self._effort.kmeans_steps, self._rng)
        kernels.subtract_levels(rows.values, span.start, index, book)
        self._windows.append(Window(span.start, ladders.extend(span, book)))


def _inverse(variances: np.ndarray, noise: float) -> np.ndarray:
    return 1 / np.maximum(variances, noise)


def _information(rows: np.ndarray, noise: float) -> float:
    """The bits that Gaussian rows like these need, plus their final error priced in bits."""
    variances = np.mean(rows**2, axis=0)
    return float(np.sum(rates(variances, noise) + np.minimum(variances / noise, 1) / np.log(4)))


def _covariance(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = values * np.sqrt(weights / len(values))[:, None]
    return (weighted.T @ weighted).astype(np.float64)


def plan_bands(
    variances: np.ndarray, bits: int, window_bits: int, overlap_bits: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Each band's coordinates and metric, from the largest coordinates to the smallest.

    Lay the coordinates' bits end to end. Coordinate i gets its own at an even pace while a front
    crosses its stretch and `overlap_bits` more, so that each window shares coordinates with its
    neighbours. Searched together, such windows act like a trellis code, and recover much of what
    separate small codebooks lose.

    The plan ignores what the bands achieve. A band that memorises its rows seems to do well, and
    following that would widen the next ones until they all memorise.
    """
    noise = noise_level(variances, bits)
    planned = rates(variances, noise)
    starts, lengths = np.cumsum(planned) - planned, planned + overlap_bits

    def unspent(front: float) -> np.ndarray:
        return planned * np.clip(1 - (front - starts) / lengths, 0, 1)

    fronts = np.sort(
        np.concatenate([starts, starts + lengths])
    )  # between these, spending is linear
    spent = np.array([np.sum(planned - unspent(front)) for front in fronts])
    before = planned
    for window in range(1, bits // window_bits + 1):
        after = unspent(float(np.interp(window * window_bits * EFFICIENCY, spent, fronts)))
        running = np.cumsum(np.maximum(before - after, 0))
        first, last = np.searchsorted(running, running[-1] * np.array(BAND_QUANTILES)).tolist()
        yield slice(first, last + 1) if running[-1] > 0 else slice(0, 0), 1 / (noise * 4**after)
        before = after
