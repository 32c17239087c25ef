"""A float product from as many integer passes as both error bounds need for this x.

With `A = Â + E` and `x = x̂ + δ`, one pass errs by `E x + Â δ`. Row and column sums of `|E|` and
`|Â|` bound both terms in O(columns). Where the first is too large, a further level multiplies a
rounding of `E`; where the second is, a further pass multiplies a rounding of `δ`.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from quadir.devices.loaded import LoadedMatrix, Scaled
from quadir.sparse import rounding
from quadir.sparse.gathering import Quantised
from quadir.sparse.matrix import check_finite
from quadir.sparse.quantise import quantise, refine
from quadir.sparse.rounding import MAX_VALUE, Floats, Ints, compiled, vectorised
from quadir_hw.spmv.job import IntegerMatrix

Load = Callable[[IntegerMatrix, str], LoadedMatrix]

# Shares of the tolerance: for the matrix's error, and for that and x's. Float64 takes the rest.
_MATRIX_LIMIT = 0.96
_TOTAL_LIMIT = 0.99
# With entries within 2**±300 and x within 2**±64, no sum overflows and no underflow matters.
_BAND_EXPONENT = 300
_X_EXPONENT = 64


class Pass(NamedTuple):
    """One integer product. Sum `i` adds `sum * part.scales[i] * 2**exponent` to its real row."""

    part: Quantised
    x: Ints
    exponent: int


class _Level:
    """One integer matrix on the device, with the sums that bound what it and those before miss."""

    def __init__(
        self, product: "Product", part: Quantised, loaded: LoadedMatrix, before: "_Level | None"
    ) -> None:
        self.part, self.loaded = part, loaded
        self.scaled: Scaled = loaded.scaled(part.scales)
        by_row, self.column_errors = product.magnitude_sums(part.residual)
        self.row_error = _largest_ratio(by_row, product.row_sums)
        self.column_error = _largest_ratio(self.column_errors, product.column_sums)
        # This level's entries are the residuals before it less those after it.
        self.row_weight = (before.row_error if before else 1) + self.row_error
        self._columns_before = before.column_errors if before else product.column_sums
        self.weight = float(self._columns_before.sum() + self.column_errors.sum())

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
        least, most = self.column_sums.min(initial=math.inf), self.column_sums.max(initial=0)
        self._even_sum = float(least) if least <= most <= 4 * least else 0.0
        first = quantise(source, tol)
        self._levels = [_Level(self, first, load(first.matrix, format), None)]
        while self._levels[-1].row_error > _MATRIX_LIMIT * tol:
            self._deepen()
        self.loaded = [level.loaded for level in self._levels]  # what every x needs
        self._integers = np.empty(source.shape[1], np.int32)

    def magnitude_sums(self, values: Floats) -> tuple[Floats, Floats]:
        source = self._source
        by_row, by_column = map(np.zeros, source.shape)
        rounding.add_magnitudes(source.indptr, source.indices, values, by_row, by_column)
        return by_row, by_column

    def __call__(self, x: Floats) -> Floats:
        y = None
        shift, passes = self._plan(x)
        for level, exponent in passes:
            sums = _fold(level.scaled(self._integers, 2.0**exponent), level.part.owners)
            y = sums if y is None else np.add(y, sums, out=y)
        assert y is not None
        return np.ldexp(y, shift) if shift else y

    def passes(self, x: Floats) -> list[Pass]:
        shift, passes = self._plan(x)
        return [Pass(level.part, self._integers.copy(), shift + power) for level, power in passes]

    def _plan(self, x: Floats) -> tuple[int, Iterator[tuple[_Level, int]]]:
        """The result's exponent, and each pass's level and exponent, with its x in `_integers`."""
        depth = len(self.loaded)
        peak, total, error = self._weigh(x, depth)
        if not math.isfinite(total):
            check_finite(x, "x")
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
        return shift + self._exponent, (
            (level, exponent)
            for level in levels
            for exponent in self._round_x(level, x, peak, row_slack, norm_slack)
        )

    def _weigh(self, x: Floats, depth: int) -> tuple[float, float, float]:
        """x's peak, `‖ |A||x| ‖₁` and, after `depth` levels, a bound on `‖ |E||x| ‖₁`.

        The last two may both be up to four times too small, which keeps their ratio a bound.
        """
        level = self._levels[depth - 1]
        if level.column_error > _MATRIX_LIMIT * self._tol:
            return _weigh(x, self.column_sums, level.column_errors)
        # Most matrices need not read their column errors, and many not even their column sums.
        if self._even_sum:
            peak, total, _ = _weigh(x, None, None)
            total *= self._even_sum
        else:
            peak, total, _ = _weigh(x, self.column_sums, None)
        return peak, total, level.column_error * total

    def _round_x(
        self, level: _Level, x: Floats, peak: float, row_slack: float, norm_slack: float
    ) -> Iterator[int]:
        """Round 31 more bits of x until what is left is within the slack of both bounds."""
        while True:
            exponent = math.frexp(peak * (1 + 2.0**-30))[1] - 31
            step = 2.0**exponent
            _round(x, 1 / step, self._integers)
            yield exponent
            if level.row_weight * step / 2 <= row_slack and level.weight * step / 2 <= norm_slack:
                return
            x = x - self._integers * step
            peak, left, _ = _weigh(x, level.column_weights, None)
            if level.row_weight * peak <= row_slack and left <= norm_slack:
                return

    def _deepen(self) -> None:
        last = self._levels[-1]
        part = refine(self._source, last.part.residual, self._tol)
        # Residuals are scattered, so the first level's format may not suit them.
        self._levels.append(_Level(self, part, self._load(part.matrix, "auto"), last))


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
def _weigh(x: Floats, weights: Floats | None, others: Floats | None) -> tuple[float, float, float]:
    """The largest `|x|` that has a weight, and `|x|` summed against each set of weights.

    With no `weights`, each is 1.
    """
    # Magnitudes order as their bit patterns do, and only a maximum of integers vectorises.
    patterns, peak, total, other = x.view(np.int64), np.zeros(1, np.int64), 0.0, 0.0
    largest = 0
    for j in range(len(x)):
        weight = 1.0 if weights is None else weights[j]
        largest = max(largest, patterns[j] & (0x7FFFFFFFFFFFFFFF if weight > 0 else 0))
        total += weight * abs(x[j])
        if others is not None:
            other += others[j] * abs(x[j])
    peak[0] = largest
    return peak.view(np.float64)[0], total, other


@compiled
def _round(x: Floats, factor: float, out: Ints) -> None:
    """Entries of x that meet no nonzero may be of any size, and become 0."""
    for j in range(len(x)):
        scaled = np.rint(x[j] * factor)
        out[j] = np.int32(scaled if abs(scaled) <= MAX_VALUE else 0.0)


@compiled
def _fold(y: Floats, owners: Ints) -> Floats:
    """Add the virtual rows to their real ones."""
    rows = len(y) - len(owners)
    for k, owner in enumerate(owners):
        y[owner] += y[rows + k]
    return y[:rows]
