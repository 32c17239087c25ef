"""Runs a model's tables on a device, and turns each block of scores into results."""

from collections.abc import Callable
from typing import Any

import numpy as np

from quadir.devices import borrowed_or_opened
from quadir.devices.base import Device
from quadir.distributed import is_dask_array, map_rows
from quadir.scoring import ScoreTables


def run_tables(
    tables: ScoreTables, codes: Any, device: Device | str, finish: Callable[[np.ndarray], Any]
) -> np.ndarray:
    """`finish` of the (n, k) scores, a block of rows at a time. Dask codes give a lazy result."""
    with borrowed_or_opened(device) as opened:
        if is_dask_array(codes):
            example = finish(np.zeros((1, tables.width)))
            return map_rows(finish, opened.score(tables, codes), example.shape[1:], example.dtype)
        results = np.concatenate([finish(block) for block in opened.score_blocks(tables, codes)])
    if not np.ma.is_masked(codes):
        return results
    # A missing row scores NaN, which would pass for the first class.
    mask = np.zeros(results.shape, bool)
    mask[codes.mask[:, 0]] = True
    return np.ma.array(results, mask=mask)


def squeezed(scores: np.ndarray) -> np.ndarray:
    """A single score per row is one-dimensional, as in scikit-learn."""
    return scores[:, 0] if scores.shape[1] == 1 else scores


def best_class(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The class with the highest score. A single score is that of the second class."""
    if scores.shape[1] == 1:
        return classes[(scores[:, 0] > 0).astype(np.intp)]
    return classes[scores.argmax(axis=1)]
