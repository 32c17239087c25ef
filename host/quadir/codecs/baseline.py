"""The honest baseline: PCA whose components are each scaled to their range, then rounded."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from quadir.codecs.quality import emphasised, snr_db
from quadir.codecs.sampling import draw_sample, principal_axes

WORD_BITS = (6, 8, 10)


class RangeScaledPCA:
    """The error of centred PCA with uniform words, at every rank and word width.

    It is fitted on `training` and measured on `held_back`, both less the training mean. With
    `emphasis`, a factor per column (d,) or weight vectors (d, k), the error is measured in
    those units; the components stay those of the plain rows.
    """

    def __init__(
        self, training: np.ndarray, held_back: np.ndarray, emphasis: np.ndarray | None = None
    ) -> None:
        _, axes = principal_axes(training, min(training.shape))
        fitted = training @ axes.T
        self._low, self._range = fitted.min(axis=0), np.ptp(fitted, axis=0)
        self._components = held_back @ axes.T
        if emphasis is not None:
            axes, held_back = emphasised(axes, emphasis), emphasised(held_back, emphasis)
        self._signal = float(np.sum(held_back**2))
        self._overlaps, self._targets = axes @ axes.T, held_back @ axes.T

    @classmethod
    def from_rows(
        cls, rows: Any, emphasis: np.ndarray | None = None, random_state: int = 0
    ) -> "RangeScaledPCA":
        """Use the same training and validation rows as a codec with this `random_state`."""
        sample = draw_sample(rows, np.random.default_rng(random_state))
        return cls(sample.training, sample.validation, emphasis)

    def curve(self, word_bits: int) -> np.ndarray:
        """SNR in dB with 1, 2, 3... components."""
        step = np.where(self._range > 0, self._range, 1) / 2**word_bits
        cells = np.clip(np.floor((self._components - self._low) / step), 0, 2**word_bits - 1)
        rounded = np.where(self._range > 0, self._low + (cells + 0.5) * step, self._low)
        products = np.tril(rounded.T @ rounded * self._overlaps)
        gains = 2 * np.sum(rounded * self._targets, axis=0)
        gains -= 2 * products.sum(axis=1) - products.diagonal()
        return np.array([snr_db(self._signal, error) for error in self._signal - np.cumsum(gains)])

    def snr_db(self, bits: int, word_bits: Sequence[int] = WORD_BITS) -> float:
        """The best SNR within `bits` per row."""
        return max(float(self.curve(word)[: bits // word].max(initial=0)) for word in word_bits)

    def bits_for(self, snr_db: float, word_bits: Sequence[int] = WORD_BITS) -> int | None:
        """The fewest bits per row that reach `snr_db`, or None where no rank does."""
        ranks = {word: np.flatnonzero(self.curve(word) >= snr_db) + 1 for word in word_bits}
        return min(
            (word * int(found[0]) for word, found in ranks.items() if len(found)), default=None
        )
