"""Weighted k-means under a diagonal metric, grown by splitting the cells with most error."""

from collections.abc import Callable

import numpy as np

from quadir.codecs.search import nearest
from quadir.codecs.training.synthesis import Rows, draw_in_proportion

GROWTH = 4
GROWTH_ROWS = 4_096
SPLIT_STEP = np.float32(0.3)


def kmeans(
    rows: Rows,
    levels: int,
    metric: np.ndarray,
    steps: int,
    rng: np.random.Generator,
    metric_for: Callable[[np.ndarray], np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """A codebook (levels, width) and each row's level.

    `metric_for`, if given, remakes the metric after each step from the variances that remain.
    """
    few = Rows(rows.values[:GROWTH_ROWS], rows.weights[:GROWTH_ROWS])
    index = np.zeros(len(few.values), np.uint8)
    book, totals = few.means(index, 1)
    while len(book) < levels:
        book = _split(few, book, totals, index, metric, min(GROWTH * len(book), levels), rng)
        index = nearest(few.values, book, metric)
        book, totals = few.means(index, len(book))
    variances = rows.variances() if metric_for else 0
    for _ in range(steps):
        book = _split(few, book, totals, index[:GROWTH_ROWS], metric, levels, rng)
        index = nearest(rows.values, book, metric)
        book, totals = rows.means(index, levels)
        if metric_for:
            metric = metric_for(variances - np.sum(totals * book**2, axis=0) / len(index))
    return book, index


def _split(
    rows: Rows,
    book: np.ndarray,
    totals: np.ndarray,
    index: np.ndarray,
    metric: np.ndarray,
    size: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Drop unused levels, and fill up to `size` with levels moved towards badly served rows."""
    used = book[totals[:, 0] > 0]
    if len(used) == size:
        return book
    errors = rows.values - book[index]
    costs = errors * errors @ metric.astype(np.float32) * rows.weights
    picked = draw_in_proportion(costs, size - len(used), rng)
    return np.vstack([used, book[index[picked]] + SPLIT_STEP * errors[picked]])
