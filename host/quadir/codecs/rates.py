"""Reverse water-filling: how bits are best shared among independent Gaussian coordinates."""

import numpy as np

TINY = 1e-30


def water_level(variances: np.ndarray, bits: float) -> float:
    """The error per coordinate at which `bits` run out; coordinates below it get none."""
    logs = np.log2(np.maximum(np.sort(variances)[::-1], TINY), dtype=np.float64)
    levels = (np.cumsum(logs) - 2 * bits) / np.arange(1, len(logs) + 1)
    return float(2 ** levels.max())


def distortion(variances: np.ndarray, bits: float) -> float:
    """The least total squared error that `bits` can leave."""
    return float(np.minimum(variances, water_level(variances, bits)).sum())


def rates(variances: np.ndarray, level: float) -> np.ndarray:
    """The bits that bring each coordinate down to `level`."""
    return np.log2(np.maximum(variances / max(level, TINY), 1), dtype=np.float64) / 2
