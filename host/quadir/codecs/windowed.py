"""The default codec: it chooses rank and precision together, window by window."""

from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from quadir.codecs.base import Codec
from quadir.codecs.checks import as_weights, check_integer, check_scale, check_window_bits
from quadir.codecs.form import pack_windows
from quadir.codecs.quality import MAX_SNR_DB, Energies, snr_db
from quadir.codecs.rates import distortion
from quadir.codecs.sampling import Sample
from quadir.codecs.search import Encoder, Projector, Window
from quadir.codecs.training.effort import EFFORTS
from quadir.codecs.training.space import MAX_RANK, LatentSpace
from quadir.codecs.training.target import fewest_bytes
from quadir.codecs.training.trainer import Trained, train

MAX_BITS = 8192


class Quadir(Codec):
    """Codes each row in `bits` bits, as a sum of one codebook entry per window.

    Parameters
    ----------
    bits : bits per row, a multiple of 8.
    snr_db : if given, use the fewest bits that reach this SNR on validation rows, not `bits`.
    window_bits : 8 (tables in block RAM) or 4 (tables in LUT RAM).
    max_rank : caps the number of latent coordinates, which sizes the reconstruction kernel.
    column_weights : "standardize", or a factor per column by which its error counts.
    family_share : with `fit(weights=...)`, the share of attention kept for weight vectors that
        are like those given but not among them. 0 serves only the given ones.
    effort : "low" encodes fastest, "high" gives the least error, and "normal" lies between.
    random_state : the same seed and data give the same codec.
    """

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
        family_share: float = 0.5,
        effort: str = "normal",
        random_state: Any = 0,
    ) -> None:
        self.bits = bits
        self.snr_db = snr_db
        self.window_bits = window_bits
        self.max_rank = max_rank
        self.column_weights = column_weights
        self.family_share = family_share
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> "Quadir":
        """Fit to a sample of X. `weights`, (d,) or (d, k), spends the bits on those scores."""
        self._check_parameters()
        sample, rng = self._sample(X)
        emphasis = self._emphasis(sample, weights)
        seed = int(rng.integers(1 << 63))
        with threadpool_limits(1):  # sums, and so the codec, would vary with the thread count
            max_rank = min(self.max_rank or MAX_RANK, MAX_RANK)
            space = LatentSpace.fit(sample, emphasis, self.family_share, max_rank)
            if self.snr_db is None:
                self._adopt(self._train(space, sample, self.bits, seed))
            else:
                self._adopt(self._train_to_target(space, sample, emphasis, self.snr_db, seed))
            self._validate(sample.validation, emphasis, self.snr_db)
        return self

    def _check_parameters(self) -> None:
        if self.snr_db is None:
            check_integer("bits", self.bits, 8, MAX_BITS)
            if self.bits % 8:
                raise ValueError(f"bits must be a multiple of 8, got {self.bits}")
        elif not (_is_number(self.snr_db) and 0 < self.snr_db < MAX_SNR_DB):
            raise ValueError(f"snr_db must be between 0 and {MAX_SNR_DB:g}, got {self.snr_db!r}")
        check_window_bits(self.window_bits)
        if self.max_rank is not None:
            check_integer("max_rank", self.max_rank, 1, 1 << 31)
        if not (_is_number(self.family_share) and 0 <= self.family_share < 1):
            raise ValueError(f"family_share must be from 0 to below 1, got {self.family_share!r}")
        if not isinstance(self.effort, str) or self.effort not in EFFORTS:
            raise ValueError(f"effort must be one of {', '.join(EFFORTS)}, got {self.effort!r}")

    def _emphasis(self, sample: Sample, weights: Any) -> np.ndarray | None:
        columns = len(sample.mean)
        if weights is not None:
            if self.column_weights is not None:
                raise ValueError("give weights or column_weights, not both: weights fix the units")
            vectors = as_weights(weights, columns)
            if not vectors.any():
                raise ValueError("weights are all zero, so there are no scores to fit for")
            check_scale(vectors, "weights with a peak")
            check_scale(sample.validation @ vectors, "scores with a peak")
            return vectors
        if self.column_weights is None:
            return None
        if isinstance(self.column_weights, str) and self.column_weights == "standardize":
            spreads = np.sqrt(
                np.einsum("ij,ij->j", sample.training, sample.training) / len(sample.training)
            )
            return np.divide(1, spreads, out=np.zeros(columns), where=spreads > 0)
        factors = np.asarray(self.column_weights)
        if not (
            factors.shape == (columns,)
            and factors.dtype.kind in "biuf"
            and np.all(np.isfinite(factors) & (factors >= 0))
            and factors.any()
        ):
            raise ValueError(
                f'column_weights must be "standardize" or {columns} finite factors, none negative '
                f"and not all zero, got {np.array2string(factors, threshold=8)} "
                f"of shape {factors.shape}"
            )
        return factors.astype(np.float64)

    def _train(self, space: LatentSpace, sample: Sample, bits: int, seed: int) -> Trained:
        return train(
            space, sample.mean, int(bits), int(self.window_bits), EFFORTS[self.effort], seed
        )

    def _train_to_target(
        self,
        space: LatentSpace,
        sample: Sample,
        emphasis: np.ndarray | None,
        target: float,
        seed: int,
    ) -> Trained:
        held = sample.validation
        unquantised = Projector(space.projection)(held) @ space.basis
        ceiling = Energies.of(held, unquantised - held, emphasis).snr_db
        if ceiling < target:
            cause = (
                "max_rank" if len(space.basis) == self.max_rank else "the rows given, and float32"
            )
            raise ValueError(
                f"{target:g} dB is out of reach: with {len(space.basis)} latent coordinates "
                f"(set by {cause}), any number of bits gives at most {ceiling:.1f} dB "
                "on validation rows"
            )
        passed: dict[int, Trained] = {}

        def measure(length: int) -> float:
            trained = self._train(space, sample, 8 * length, seed)
            self._adopt(trained)
            reached = Energies.of(held, self._errors(held), emphasis).snr_db
            if reached >= target:
                passed[length] = trained
            return reached

        variances = space.variances
        forecast = [
            snr_db(variances.sum(), distortion(variances, bits))
            for bits in range(0, MAX_BITS + 1, 8)
        ]
        length, reached = fewest_bytes(measure, target, np.array(forecast))
        if length not in passed:
            del self.form_
            raise ValueError(
                f"{target:g} dB is out of reach within {MAX_BITS} bits per row: the best on "
                f"validation rows is {reached:.1f} dB, with {8 * length} bits"
            )
        return passed[length]

    def _adopt(self, trained: Trained) -> None:
        self.form_, self.projection_ = trained.form, trained.projection
        self.metrics_, self.beams_ = trained.metrics, trained.beams
        self._prepare()

    def _prepare(self) -> None:
        windows = [Window(span.start, book) for span, book in self.form_.codebooks()]
        self._project = Projector(self.projection_)
        self._encoder = Encoder(windows, self.metrics_, self.beams_)

    def _encode_centred(self, centred: np.ndarray) -> np.ndarray:
        return pack_windows(self._encoder(self._project(centred)), self.form_.window_bits)


def _is_number(value: object) -> bool:
    return isinstance(value, Real)
