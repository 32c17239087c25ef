"""Generated rows with the traits of real ones."""

import numpy as np


def spectra(rows, columns=32, seed=0, tails=None):
    """Smooth, clustered rows and their labels. `tails` gives Student's degrees of freedom."""
    shape, rng = np.random.default_rng(99), np.random.default_rng(seed)
    waves = np.cos(np.outer(np.arange(columns), np.arange(columns) + 0.5) * np.pi / columns)
    mixing = waves / np.arange(1, columns + 1)[:, None] ** 1.5
    centres = 2 * shape.normal(size=(12, columns))
    labels = rng.integers(12, size=rows)
    spread = rng.normal(size=(rows, columns))
    if tails:
        spread /= np.sqrt(rng.chisquare(tails, (rows, 1)) / tails)
    return 50 + (centres[labels] + spread) @ mixing, labels


def snr_db(codec, rows, emphasis=None):
    """Written out here, so that the codec's own figures are checked against it."""
    units = np.eye(rows.shape[1]) if emphasis is None else emphasis
    errors = (codec.decode(codec.encode(rows)) - rows) @ units
    return 10 * np.log10(np.sum(((rows - codec.form_.mean) @ units) ** 2) / np.sum(errors**2))
