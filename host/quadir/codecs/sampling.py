"""The rows that fitting reads: a sample from across the whole input, and its principal axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from quadir.codecs.checks import check_finite, check_scale, chunks

MIN_ROWS = 10
SAMPLE_ROWS = 40_000
SAMPLE_VALUES = 32_000_000
WIDE_SAMPLE_ROWS = 1_000
VALIDATION_SHARE = 0.1
VALIDATION_ROWS = 4_000


@dataclass(frozen=True)
class Sample:
    """Training and validation rows in random order, both less the training rows' mean."""

    mean: np.ndarray
    training: np.ndarray
    validation: np.ndarray


def sample_numbers(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Take one row at random from each of many equal stretches, since real files are sorted."""
    count, columns = shape
    size = min(count, SAMPLE_ROWS, max(WIDE_SAMPLE_ROWS, SAMPLE_VALUES // columns))
    edges = np.arange(size + 1) * count // size
    return rng.integers(edges[:-1], edges[1:])


def draw_sample(rows: Any, rng: np.random.Generator) -> Sample:
    count, columns = rows.shape
    if count < MIN_ROWS:
        raise ValueError(
            f"too few rows to fit: got {count} sample(s), and at least {MIN_ROWS} are needed"
        )
    numbers = sample_numbers(rows.shape, rng)
    size = len(numbers)
    picked = np.asarray(rows[:] if size == count else rows[numbers])
    check_finite(picked, numbers)
    sample = np.empty((size, columns))
    order = rng.permutation(size)
    for part in chunks(size, columns):
        sample[part] = picked[order[part]]
    held = min(VALIDATION_ROWS, max(2, round(VALIDATION_SHARE * size)))
    # Taking one row off first makes a constant column exactly zero.
    origin = sample[-1].copy()
    sample -= origin
    check_scale(sample, "data that varies by a largest step")
    shift = sample[held:].mean(axis=0)
    sample -= shift
    return Sample(origin + shift, sample[held:], sample[:held])


def principal_axes(rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Mean squares (r,), falling, and orthonormal axes (r, d), of 1 to `most` components.

    The eigenproblem is as large as the shorter side of `rows`, so wide data needs no d×d matrix.
    """
    count, columns = rows.shape
    gram = rows.T @ rows if columns <= count else rows @ rows.T
    energies, vectors = scipy.linalg.eigh(gram, overwrite_a=True, driver="evd")
    if energies[-1] <= 0:
        return np.zeros(1), np.eye(1, columns)
    rank = min(most, int(np.sum(energies > 1e-15 * np.sqrt(len(gram)) * energies[-1])))
    energies, axes = energies[::-1][:rank], vectors.T[::-1][:rank]
    if columns > count:
        axes = axes @ rows
        axes /= np.sqrt(energies)[:, None]
    return energies / count, np.ascontiguousarray(axes)
