"""How far a product is from a more precise one, in the terms of the two error bounds."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from quadir.sparse.rounding import Floats

# What rounding y to float64 may cost where y is subnormal.
_UNDERFLOW = 2.0**-1072


class Errors(NamedTuple):
    """`row` is the largest `|ŷ_i − y_i| / (‖A_i‖₁ ‖x‖∞)`; `norm` is `‖ŷ − y‖₁ / ‖ |A||x| ‖₁`."""

    row: float
    norm: float


class Reference:
    """A product in extended precision, with the sums that errors are measured against."""

    def __init__(self, matrix: sparse.csr_array, x: Floats) -> None:
        wide = matrix.astype(np.longdouble)
        vectors = x.reshape(len(x), 1 if x.ndim == 1 else x.shape[1]).astype(np.longdouble)
        self._y = wide @ vectors
        np.abs(wide.data, out=wide.data)
        self._row_sizes = np.outer(wide.sum(axis=1), np.abs(vectors).max(axis=0, initial=0))
        self._norm_sizes = (wide @ np.abs(vectors)).sum(axis=0)

    def errors(self, y: Floats) -> Errors:
        """The worst over the vectors, if there are several."""
        misses = np.maximum(np.abs(y.reshape(self._y.shape) - self._y) - _UNDERFLOW, 0)
        return Errors(_worst(misses, self._row_sizes), _worst(misses.sum(axis=0), self._norm_sizes))


def _worst(misses: np.ndarray, sizes: np.ndarray) -> float:
    with np.errstate(divide="ignore"):
        return float((misses[misses != 0] / sizes[misses != 0]).max(initial=0))
