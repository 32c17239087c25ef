"""The default codec."""

from typing import Any

import numpy as np

from quadir.codecs.base import Codec
from quadir.codecs.checks import as_weights, check_integer, check_window_bits
from quadir.codecs.form import AdditiveForm, pack_windows
from quadir.codecs.sampling import principal_axes
from quadir.codecs.search import Projector, Search, Window, nearest


class Quadir(Codec):
    algorithm = "Quadir (additive windows)"
    _stored = ("projection_", "metrics_", "beams_")

    def __init__(
        self,
        bits: int = 256,
        *,
        snr_db: float | None = None,
        window_bits: int = 8,
        max_rank: int | None = None,
        column_weights: Any = None,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.bits = bits
        self.snr_db = snr_db
        self.window_bits = window_bits
        self.max_rank = max_rank
        self.column_weights = column_weights
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> "Quadir":
        check_integer("bits", self.bits, 8, 8192)
        check_window_bits(self.window_bits)
        sample, rng = self._sample(X)
        emphasis = None if weights is None else as_weights(weights, len(sample.mean))
        variances, axes = principal_axes(sample.training, self.max_rank or self.bits // 2)
        scale = np.sqrt(variances.sum()) or 1.0
        residual = (sample.training[:8192] @ axes.T / scale).astype(np.float32)
        windows = []
        for _ in range(self.bits // self.window_bits):
            width = min(len(axes), self.window_bits)
            start = int(np.convolve(residual.var(axis=0), np.ones(width), "valid").argmax())
            part = residual[:, start : start + width]
            book = part[rng.integers(len(part), size=1 << self.window_bits)] / 2
            for _ in range(4):
                index = nearest(part, book, np.ones(width))
                sums = np.zeros_like(book)
                np.add.at(sums, index, part)
                book = (sums / (np.bincount(index, minlength=len(book))[:, None] + 1)).astype("f4")
            part -= book[index]
            windows.append(Window(start, book))
        self.projection_ = axes.T / scale
        self.metrics_ = np.ones((len(windows), len(axes)), np.float32)
        self.beams_ = np.ones(len(windows), np.int64)
        self.form_ = AdditiveForm.from_codebooks(
            sample.mean, axes * scale, [w.book for w in windows], [w.start for w in windows]
        )
        self._validate(sample.validation, emphasis, self.snr_db)
        return self

    def _encode_centred(self, centred: np.ndarray) -> np.ndarray:
        windows = [Window(span.start, book) for span, book in self.form_.codebooks()]
        indexes = Search(windows, self.metrics_, self.beams_)(Projector(self.projection_)(centred))
        return pack_windows(indexes, self.form_.window_bits)
