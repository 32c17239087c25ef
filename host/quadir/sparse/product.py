"""A float product from as many integer passes as both error bounds need for this x.

With `A = Â + E` and `x = x̂ + δ`, one pass errs by `E x + Â δ`. Row and column sums of `|E|` and
`|Â|` bound both terms in O(columns). Where the first is too large, a further level multiplies a
rounding of `E`; where the second is, a further pass multiplies a rounding of `δ`.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from quadir.devices.loaded import LoadedMatrix, Scaled
from quadir.sparse import rounding
from quadir.sparse.matrix import check_finite
from quadir.sparse.quantise import Quantised, quantise, refine
from quadir.sparse.rounding import MAX_VALUE, Floats, Ints, compiled, vectorised
from quadir_hw.spmv.job import IntegerMatrix

Load = Callable[[IntegerMatrix, str], LoadedMatrix]

# Shares of the tolerance: for the matrix's error, and for that and x's. Float64 takes the rest.
_MATRIX_LIMIT = 0.96
_TOTAL_LIMIT = 0.99
# With entries within 2**±300 and x within 2**±64, no sum overflows and no underflow matters.
_BAND_EXPONENT = 300
_X_EXPONENT = 64


class _Level:
    """One integer matrix on the device, with the sums that bound what it and those before miss."""

    def __init__(
        self, product: "Product", part: Quantised, loaded: LoadedMatrix, before: "_Level | None"
    ) -> None:
        self.loaded, self.owners, self.residual = loaded, part.owners, part.residual
        self.scaled: Scaled = loaded.scaled(part.scales)
        by_row, self.column_errors = product.magnitude_sums(part.residual)
        self.row_error = _largest_ratio(by_row, product.row_sums)
        self.column_error = _largest_ratio(self.column_errors, product.column_sums)
        # This level's entries are the residuals before it less those after it.
        self.row_weight = (before.row_error if before else 1) + self.row_error
        self._columns_before = before.column_errors if before else product.column_sums
        self.weight = self._columns_before.sum() + self.column_errors.sum()

    @cached_property
    def column_weights(self) -> Floats:
        return self._columns_before + self.column_errors


class Product:
    """Multiplies by `source * 2**exponent`, where `source` is one of `bands`."""

    def __init__(
        self, source: sparse.csr_array, exponent: int, tol: float, load: Load, format: str
    ) -> None:
        self._source, self._exponent, self._tol, self._load = source, exponent, tol, load
        self.row_sums, self.column_sums = self.magnitude_sums(source.data)
        first = quantise(source, tol)
        self._levels = [_Level(self, first, load(first.matrix, format), None)]
        while self._levels[-1].row_error > _MATRIX_LIMIT * tol:
            self._deepen()
        self.loaded = [level.loaded for level in self._levels]  # what every x needs
        self._integers = np.empty(source.shape[1], np.int32)

    def magnitude_sums(self, values: Floats) -> tuple[Floats, Floats]:
        source = self._source
        return rounding.magnitude_sums(source.indptr, source.indices, values, source.shape[1])

    def __call__(self, x: Floats) -> Floats:
        depth = len(self.loaded)
        peak, total, error = self._weigh(x, depth)
        if not math.isfinite(total):
            check_finite(x, "x")
        if peak == 0:
            return np.zeros(self._source.shape[0])
        shift = math.frexp(peak)[1]
        if abs(shift) > _X_EXPONENT:
            x = np.ldexp(np.where(self.column_sums > 0, x, 0), -shift)
            peak, total, error = self._weigh(x, depth)
        else:
            shift = 0
        while error > _MATRIX_LIMIT * self._tol * total:
            if depth == len(self._levels):
                self._deepen()
            depth += 1
            error = self._weigh(x, depth)[2]

        levels, limit = self._levels[:depth], _TOTAL_LIMIT * self._tol
        row_slack = (limit - levels[-1].row_error) * peak / depth
        norm_slack = (limit * total - error) / depth
        y = None
        for level in levels:
            y = self._add_level(y, level, x, peak, row_slack, norm_slack)
        assert y is not None
        return np.ldexp(y, shift + self._exponent) if shift + self._exponent else y

    def _weigh(self, x: Floats, depth: int) -> tuple[float, float, float]:
        """x's peak, `‖ |A||x| ‖₁`, and a bound on `‖ |E||x| ‖₁` after `depth` levels."""
        level = self._levels[depth - 1]
        if level.column_error > _MATRIX_LIMIT * self._tol:
            return _weigh(x, self.column_sums, level.column_errors)
        peak, total, _ = _weigh(x, self.column_sums, self.column_sums)
        return peak, total, level.column_error * total

    def _add_level(
        self, y: Floats | None, level: _Level, x: Floats, peak: float, rows: float, norm: float
    ) -> Floats:
        """Multiply by 31 more bits of x until what is left is within the slack of both bounds."""
        while True:
            step = 2.0 ** (math.frexp(peak * (1 + 2.0**-30))[1] - 31)
            _round(x, 1 / step, self._integers)
            part = _fold(level.scaled(self._integers, step), level.owners)
            y = part if y is None else np.add(y, part, out=y)
            if level.row_weight * step / 2 <= rows and level.weight * step / 2 <= norm:
                return y
            x = x - self._integers * step
            peak, left, _ = _weigh(x, level.column_weights, level.column_weights)
            if level.row_weight * peak <= rows and left <= norm:
                return y

    def _deepen(self) -> None:
        last = self._levels[-1]
        part = refine(self._source, last.residual, self._tol)
        # Residuals are scattered, so the first level's format may not suit them.
        self._levels.append(_Level(self, part, self._load(part.matrix, "auto"), last))
        del last.residual


def bands(source: sparse.csr_array) -> list[tuple[sparse.csr_array, int]]:
    """Matrices of moderate magnitudes, largest first, with exponents, which sum to `source`.

    Both bounds add up over them. Only entries beyond 1e±90 make more than the matrix itself.
    """
    sizes = np.abs(source.data)
    if not source.nnz or 2.0**-_BAND_EXPONENT < sizes.min() <= sizes.max() < 2.0**_BAND_EXPONENT:
        return [(source, 0)]
    exponents = np.frexp(sizes)[1]
    places = (exponents.max() - exponents) // (2 * _BAND_EXPONENT)
    found = []
    for place in np.unique(places):
        exponent = int(exponents.max() - (2 * place + 1) * _BAND_EXPONENT)
        band = source.copy()
        band.data = np.ldexp(np.where(places == place, source.data, 0), -exponent)
        band.eliminate_zeros()
        found.append((band, exponent))
    return found


def _largest_ratio(errors: Floats, sums: Floats) -> float:
    return float(np.divide(errors, sums, out=np.zeros_like(sums), where=sums > 0).max(initial=0))


@vectorised
def _weigh(x: Floats, weights: Floats, others: Floats) -> tuple[float, float, float]:
    """The largest `|x|` that has a weight, and `|x|` summed against each set of weights."""
    # Magnitudes order as their bit patterns do, and only a maximum of integers vectorises.
    patterns, peak, total, other = x.view(np.int64), np.zeros(1, np.int64), 0.0, 0.0
    largest = 0
    for j in range(len(x)):
        mask = 0x7FFFFFFFFFFFFFFF if weights[j] > 0 else 0
        largest = max(largest, patterns[j] & mask)
        total += weights[j] * abs(x[j])
        other += others[j] * abs(x[j])
    peak[0] = largest
    return peak.view(np.float64)[0], total, other


@compiled
def _round(x: Floats, factor: float, out: Ints) -> None:
    """Entries of x that meet no nonzero may be of any size, and are clipped."""
    for j in range(len(x)):
        out[j] = np.int32(min(max(np.rint(x[j] * factor), -MAX_VALUE), MAX_VALUE))


@compiled
def _fold(y: Floats, owners: Ints) -> Floats:
    """Add the virtual rows to their real ones."""
    rows = len(y) - len(owners)
    for k, owner in enumerate(owners):
        y[owner] += y[rows + k]
    return y[:rows]
