"""Matrices and exact checks for the sparse tests."""

from fractions import Fraction

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

# Float64 cannot hold a subnormal y more closely than this.
UNDERFLOW = Fraction(2) ** -1072


def assert_bounds(matrix, x, y, tol):
    """Both error bounds, in exact arithmetic."""
    csr, vector = sp.csr_array(matrix), [Fraction(value) for value in x]
    peak, tol = max(map(abs, vector), default=0), Fraction(tol)
    missed = size = 0
    assert len(y) == csr.shape[0]
    for row, result in enumerate(y):
        span = slice(*csr.indptr[row : row + 2])
        values = [Fraction(value) for value in csr.data[span]]
        terms = [value * vector[j] for value, j in zip(values, csr.indices[span], strict=True)]
        miss = max(abs(Fraction(result) - sum(terms)) - UNDERFLOW, 0)
        assert miss <= tol * sum(map(abs, values)) * peak, f"row {row}"
        missed, size = missed + miss, size + sum(map(abs, terms))
    assert missed <= tol * size


def scattered(rows, columns, per_row=6, decades=0, seed=0):
    """All values differ, over about this many decades each way."""
    rng = np.random.default_rng(seed)
    count = rows * per_row
    values = rng.standard_normal(count) * 10.0 ** rng.uniform(-decades, decades, count)
    places = rng.integers(rows, size=count), rng.integers(columns, size=count)
    return sp.csr_array((values, places), shape=(rows, columns))


def stiffness(nodes, decades=4, seed=0):
    """Like a beam's stiffness: positive definite, ill-conditioned, in widely different units."""
    rng = np.random.default_rng(seed)
    bending = sp.diags_array([1.0, -2.0, 1.0], offsets=[0, -1, -2], shape=(nodes + 2, nodes))
    beam = bending.T @ sp.diags_array(rng.uniform(1, 10, nodes + 2)) @ bending
    units = sp.diags_array(10.0 ** rng.uniform(0, decades, nodes))
    return sp.csr_array(units @ beam @ units)


@st.composite
def badly_scaled(draw):
    """A matrix and a vector with zeros, ties and magnitudes anywhere in float64's range."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(1, 12)), draw(st.integers(1, 12))

    def numbers(shape, exponents):
        few = draw(st.booleans())
        sizes = rng.choice([1, -1, 0.75, 2 / 3], shape) if few else rng.uniform(-1, 1, shape)
        kept = rng.random(shape) < draw(st.sampled_from([0.2, 0.6, 1]))
        return np.ldexp(sizes * kept, np.clip(exponents, -1080, 1023))

    def spread(shape):
        reach = draw(st.sampled_from([0, 0, 4, 40, 400, 1100]))
        return rng.integers(-reach, reach + 1, shape)

    centres = st.sampled_from([0, 0, -1060, -500, 500, 1010])
    exponents = draw(centres) + spread(shape) + spread((shape[0], 1)) + spread(shape[1])
    matrix = numbers(shape, exponents)
    # As large as can be without overflowing y: huge on an empty or tiny column.
    room = 1015 - np.where(matrix != 0, np.frexp(matrix)[1], -1100).max(axis=0)
    exponents = np.minimum(draw(centres) + spread(shape[1]), room)
    if draw(st.booleans()):
        exponents = room - 1015 + spread(shape[1]) // 110
    return sp.csr_array(matrix), numbers(shape[1], np.minimum(exponents, room))
