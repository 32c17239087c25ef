"""The algorithm of Guo and Luk, "Quantisation-aware Dimensionality Reduction"."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from quadir.codecs.base import Codec
from quadir.codecs.checks import check_integer, check_window_bits
from quadir.codecs.form import AdditiveForm
from quadir.codecs.sampling import principal_axes
from quadir.codecs.search import Projector
from quadir.progress import bar

MAX_COMPONENTS = 2048
PENALTIES = tuple(itertools.product((0.1, 1.0, 10.0), repeat=2))
MAX_ITERATIONS = 40
PATIENCE = 4
TOLERANCE = 1e-3
TRAINING_ROWS = 10_000


@dataclass(frozen=True)
class Words:
    """Ξ: rounding to two's complement words of `bits` bits, in units of `step`, saturating."""

    bits: int
    step: float

    def integers(self, values: np.ndarray) -> np.ndarray:
        half = 1 << self.bits - 1
        return np.clip(np.rint(values / self.step), -half, half - 1)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.integers(values) * self.step

    @classmethod
    def best_for(cls, values: np.ndarray, bits: int) -> "Words":
        """Place the binary point where rounding and clipping `values` cost least."""
        top = int(np.frexp(np.abs(values).max())[1]) - bits + 1
        choices = [cls(bits, 2.0**exponent) for exponent in range(top - 7, top + 2)]
        return min(choices, key=lambda words: float(np.sum((words(values) - values) ** 2)))


class FixedPointQuadir(Codec):
    """`n_components` fixed-point words per row: x̂ = mean + Ξ((x − mean) @ B) @ C.

    B and C come from the paper's alternating updates (equations 6 to 9), starting from PCA. The
    penalties λ and ρ, left in `penalties_`, are those that do best on a tenth of the rows.

    Parameters
    ----------
    n_components : words per row, r in the paper.
    word_bits : 2 to 16. Words are packed from the lowest bit of a row's first byte.
    window_bits : 8 or 4, the width of the kernel's table addresses. It does not change the codes.
    fraction_bits : bits after the binary point. By default, the number that suits PCA best.
    center : whether to take the mean off first. The paper does not.
    random_state : seeds the choice of rows.
    """

    algorithm = "FixedPointQuadir (the paper's algorithm)"
    _stored = ("projection_", "penalties_")

    def __init__(
        self,
        n_components: int = 32,
        word_bits: int = 8,
        *,
        window_bits: int = 8,
        fraction_bits: int | None = None,
        center: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.word_bits = word_bits
        self.window_bits = window_bits
        self.fraction_bits = fraction_bits
        self.center = center
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "FixedPointQuadir":
        check_integer("n_components", self.n_components, 1, MAX_COMPONENTS)
        check_integer("word_bits", self.word_bits, 2, 16)
        check_window_bits(self.window_bits)
        if self.fraction_bits is not None:
            check_integer("fraction_bits", self.fraction_bits, -64, 64)
        sample, _ = self._sample(X)
        mean, training, validation = sample.mean, sample.training[:TRAINING_ROWS], sample.validation
        if not self.center:
            mean, training, validation = np.zeros_like(mean), training + mean, validation + mean
        with threadpool_limits(1):  # sums, and so the codec, would vary with the thread count
            self._fit_centred(mean, training, validation)
            self._validate(validation)
        return self

    def _fit_centred(self, mean: np.ndarray, training: np.ndarray, validation: np.ndarray) -> None:
        # On its principal axes X has orthogonal columns, so that X† is a scaled transpose.
        _, axes = principal_axes(training, MAX_COMPONENTS)
        rows, held = training @ axes.T, validation @ axes.T
        rank = min(self.n_components, len(axes))
        if self.fraction_bits is None:
            words = Words.best_for(rows[:, :rank], self.word_bits)
        else:
            words = Words(self.word_bits, 2.0**-self.fraction_bits)
        fits = []
        with bar("Fitting", len(PENALTIES)) as progress:
            for penalties in PENALTIES:
                fits.append(alternate(rows, rank, words, *penalties))
                progress.update()
        best = int(np.argmin([np.sum((held - words(held @ B) @ C) ** 2) for B, C in fits]))
        B, C = fits[best]
        spare = self.n_components - rank
        self.penalties_ = np.array(PENALTIES[best])
        self.projection_ = np.pad(axes.T @ B / words.step, ((0, 0), (0, spare)))
        self.form_ = self._additive_form(mean, np.pad(C @ axes * words.step, ((0, spare), (0, 0))))

    def _additive_form(self, mean: np.ndarray, basis: np.ndarray) -> AdditiveForm:
        """A word is linear in its bits, so each window adds the place values of those it holds."""
        used = len(basis) * self.word_bits
        place_values = 2.0 ** np.arange(self.word_bits)
        place_values[-1] *= -1
        levels = np.arange(1 << self.window_bits)
        books, starts = [], []
        for first in range(0, -(-used // 8) * 8, self.window_bits):
            word, place = np.divmod(
                np.arange(first, min(first + self.window_bits, used)), self.word_bits
            )
            start = min(first // self.word_bits, len(basis) - 1)
            values = np.zeros((len(word), word.max(initial=start) - start + 1))
            values[np.arange(len(word)), word - start] = place_values[place]
            books.append(
                ((levels[:, None] >> np.arange(len(word)) & 1) @ values).astype(np.float32)
            )
            starts.append(start)
        return AdditiveForm.from_codebooks(mean, basis, books, starts)

    def _encode_centred(self, centred: np.ndarray) -> np.ndarray:
        words = Words(self.word_bits, 1).integers(Projector(self.projection_)(centred))
        pairs = words.astype("<i2", order="C").view(np.uint8).reshape(len(words), -1, 2)
        bits = np.unpackbits(pairs, axis=2, count=self.word_bits, bitorder="little")
        return np.packbits(bits.reshape(len(words), -1), axis=1, bitorder="little")


def alternate(
    X: np.ndarray, rank: int, quantise: Words, lam: float, rho: float
) -> tuple[np.ndarray, np.ndarray]:
    """B and C by equations 6 to 9, until G of equation 5 stops falling.

    X must be on its principal axes. The norms are squared Frobenius norms, for which these
    updates are the least-squares ones. G can fall while the error of equation 3 rises, so the
    result is the iterate with the least such error, and a few rounds without a better one end
    the search too.
    """
    energies = np.maximum(np.einsum("ij,ij->j", X, X), np.finfo(float).tiny)
    B = np.eye(X.shape[1], rank)
    C, V = B.T, X[:, :rank]
    projected, XCt = V, V
    best, least_error, previous = (B, C), np.inf, np.inf
    idle = 0
    for _ in range(MAX_ITERATIONS):
        coded, CCt = quantise(projected), C @ C.T
        error = energies.sum() + np.sum(coded * (coded @ CCt - 2 * XCt))
        idle = 0 if error < least_error * (1 - TOLERANCE) else idle + 1
        if error < least_error:
            best, least_error = (B, C), error
        if idle == PATIENCE:
            break
        U = (XCt + lam * quantise(V)) @ np.linalg.inv(CCt + lam * np.eye(rank))
        V = (lam * U + rho * projected) / (lam + rho)
        UtX = U.T @ X
        B = (lam * UtX.T / energies[:, None] + rho * B) / (lam + rho)  # X†V, as X†X is I
        C = np.linalg.pinv(U.T @ U, hermitian=True) @ UtX
        projected, XCt = X @ B, X @ C.T
        G = energies.sum() - np.sum(UtX * C)
        G += lam * np.sum((U - quantise(V)) ** 2) + rho * np.sum((V - projected) ** 2)
        if previous * (1 - TOLERANCE) <= G:
            break
        previous = G
    return best
