"""The paper's alternation, carried to windows: encode with the real search, then refit."""

from collections.abc import Callable, Sequence

import numpy as np
from tqdm import tqdm

from quadir.codecs import kernels
from quadir.codecs.search import Search, Window
from quadir.codecs.training.synthesis import Rows

STAGEWISE_SHARE = 0.4
MEMORY = (0.3, 0.85)
PRIOR = 1e-4


def refine(
    windows: Sequence[Window],
    metrics: np.ndarray,
    beams: np.ndarray,
    new_rows: Callable[[], Rows],
    rounds: int,
    progress: tqdm,
) -> None:
    """Improve the codebooks in place, each round on new rows.

    Early rounds move a level to the mean of what the windows before it leave, which suits the
    codebooks to the search. Later ones are sweeps of joint least squares on the final error. The
    weight of rows seen before holds each level back, and more so towards the end.
    """
    levels = len(windows[0].book)
    seen = np.zeros((len(windows), levels, 1), np.float32)
    for done, memory in enumerate(np.linspace(*MEMORY, rounds)):
        rows = new_rows()
        indexes = np.ascontiguousarray(Search(windows, metrics, beams)(rows.values).T)
        jointly = done >= STAGEWISE_SHARE * rounds
        if jointly:
            for window, index in zip(windows, indexes, strict=True):
                kernels.subtract_levels(rows.values, window.start, index, window.book)
        seen *= memory
        for window, index, weight in zip(windows, indexes, seen, strict=True):
            if not jointly:
                kernels.subtract_levels(rows.values, window.start, index, window.book)
            sums, totals = rows.level_sums(window.span, index, levels)
            weight += totals
            step = sums / (weight + np.float32(PRIOR))
            window.book = window.book + step
            if jointly:
                kernels.subtract_levels(rows.values, window.start, index, step)
        progress.update()
