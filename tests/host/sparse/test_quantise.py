import numpy as np
import pytest
import scipy.sparse as sp

from quadir.sparse.examples import many_valued, power_law, stencil
from quadir.sparse.matrix import canonical
from quadir.sparse.quantise import quantise
from tests.host.sparse.cases import scattered


def rounded(matrix, tol=1e-6):
    return quantise(canonical(matrix), tol)


def with_values(pattern, values):
    matrix = pattern.copy()
    matrix.data = np.asarray(values, dtype=float)
    return matrix


def test_one_value_becomes_ones():
    assert set(rounded(0.3 * power_law(5000)).matrix.values) == {1}


def test_a_value_for_each_row_becomes_ones():
    graph = power_law(5000)
    scales = np.random.default_rng(0).uniform(1, 2, graph.shape[0])
    assert set(rounded(sp.diags_array(scales) @ graph).matrix.values) == {1}


def test_small_whole_numbers_stay_exact():
    result = rounded(stencil(5000))
    assert set(result.matrix.values) == {4, -1}
    assert not result.residual.any()


@pytest.mark.parametrize("nonzeros", [20_000, 300_000])
def test_values_that_differ_only_by_noise_stay_few(nonzeros):
    rng, pattern = np.random.default_rng(0), many_valued(nonzeros)
    values = rng.choice(rng.lognormal(0, 1, 50), pattern.nnz) * rng.normal(1, 1e-8, pattern.nnz)
    assert len(set(rounded(with_values(pattern, values)).matrix.values)) == 50


@pytest.mark.parametrize(("tol", "bits"), [(1e-3, 9.5), (1e-6, 19.5)])
def test_many_values_are_as_narrow_as_the_tolerance_allows(tol, bits):
    result = rounded(many_valued(200_000), tol)
    assert np.log2(np.abs(result.matrix.values).mean()) < bits
    assert not len(result.owners)


def test_a_row_too_wide_for_32_bits_is_split_by_magnitude():
    row = np.r_[3e4, np.random.default_rng(0).uniform(0.5, 1, 20_000)]
    result = rounded([row * 0, row])
    assert set(result.owners) == {1}
    assert result.scales.max() > 10 * result.scales[1]


@pytest.mark.parametrize("decades", [0, 3, 30])
def test_the_integers_scales_and_residual_add_up_to_the_matrix(decades):
    source = canonical(scattered(60, 50, decades=decades))
    result = quantise(source, 2e-8)
    integers = result.matrix
    parts = sp.csr_array((integers.values, integers.indices, integers.indptr), integers.shape)
    total = with_values(source, result.residual).toarray()
    np.add.at(total, np.r_[0:60, result.owners], parts.toarray() * result.scales[:, None])
    np.testing.assert_allclose(total, source.toarray(), rtol=1e-15)
    errors = abs(with_values(source, result.residual)).sum(axis=1)
    assert (errors <= 2e-8 * abs(source).sum(axis=1)).all()
