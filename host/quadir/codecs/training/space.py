"""The latent space: uncorrelated coordinates in which plain squared error is the error to cut."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from quadir.codecs.sampling import Sample, principal_axes

MAX_RANK = 2048
CALIBRATION_SPAN = 17


@dataclass(frozen=True)
class LatentSpace:
    """`projection` (d, r) takes centred rows to coordinates of total variance 1, largest first.

    `basis` (r, d) takes them back, and `rows` (n, r) are the training rows, as new rows would
    appear there. `held_back` are the validation rows.
    """

    projection: np.ndarray
    basis: np.ndarray
    rows: np.ndarray
    held_back: np.ndarray

    @classmethod
    def fit(
        cls, sample: Sample, emphasis: np.ndarray | None, family_share: float, max_rank: int
    ) -> "LatentSpace":
        training = sample.training
        if emphasis is None:
            projection = principal_axes(training, max_rank)[1].T
        elif emphasis.ndim == 1:
            projection = (principal_axes(training * emphasis, max_rank)[1] * emphasis).T
        else:
            features = _family_features(training, emphasis, family_share)
            projection = features @ principal_axes(training @ features, max_rank)[1].T
        latent = training @ projection
        scale = np.sqrt(np.mean(latent**2, axis=0).sum()) or 1.0
        latent /= scale
        projection /= scale
        if emphasis is None:
            basis = projection.T * scale**2
        else:
            # The coordinates are uncorrelated only to rounding, which small ones cannot bear.
            sizes = np.linalg.norm(latent, axis=0)
            sizes[sizes == 0] = 1
            unit = latent / sizes
            basis = (
                np.linalg.pinv(unit.T @ unit, hermitian=True) @ (unit.T @ training) / sizes[:, None]
            )
        held_back = sample.validation @ projection
        latent *= _calibration(latent, held_back)
        return cls(projection, basis, latent.astype(np.float32), held_back)

    @property
    def variances(self) -> np.ndarray:
        return np.einsum("ij,ij->j", self.rows, self.rows, dtype=np.float64) / len(self.rows)


def _family_features(training: np.ndarray, weights: np.ndarray, share: float) -> np.ndarray:
    """The given weight vectors, and stand-ins for other members of their family.

    Other members are expected to weigh each principal axis as heavily as the given ones do.
    """
    _, axes = principal_axes(training, MAX_RANK)
    loads = np.sum((axes @ weights) ** 2, axis=1)
    if weights.shape[1] > len(weights):
        weights = np.transpose(np.linalg.qr(weights.T, mode="r"))
    return np.hstack([weights * np.sqrt(1 - share), axes.T * np.sqrt(share * loads)])


def _calibration(training: np.ndarray, validation: np.ndarray) -> np.ndarray:
    """How much larger each coordinate is on new rows than on those that chose it.

    With few rows per column, PCA overstates its first components and understates its last. The
    measure of size is a robust one, and is pooled over neighbouring coordinates.
    """
    seen, new = (np.sqrt(np.abs(rows)).mean(axis=0) + 1e-30 for rows in (training, validation))
    ratios = np.clip(new / seen, 0.1, 10)
    return uniform_filter1d(ratios, CALIBRATION_SPAN, mode="reflect") ** 2
