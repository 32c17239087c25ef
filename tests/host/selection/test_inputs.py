"""The three views of a matrix, each against a plain computation of the same."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from quadir.devices.opencl import spmv_layouts
from quadir.devices.opencl.spmv_layouts import lay_out
from quadir.selection import smat
from quadir.selection.corpus import Corpus
from quadir.selection.features import features, named_features, usable_formats
from quadir.selection.images import SIDE, density_image, shades
from quadir.sparse.examples import stencil
from quadir.sparse.matrix import canonical
from quadir.sparse.quantise import quantise
from quadir_hw.spmv.job import FORMATS, IntegerMatrix

sides = st.integers(1, 400)


@given(sides, sides, st.integers(0, 99))
def test_a_pixel_is_its_regions_share_of_nonzeros(rows, columns, seed):
    dense = np.random.default_rng(seed).random((rows, columns)) < 0.1

    def regions(length):
        cells = min(length, SIDE)
        inside = np.arange(length) * cells // length == np.arange(cells)[:, None]
        return (inside / inside.sum(axis=1, keepdims=True))[np.arange(SIDE) * cells // SIDE]

    expected = regions(rows) @ dense @ regions(columns).T
    matrix = canonical(dense)
    np.testing.assert_allclose(density_image(matrix), expected, atol=1e-12)
    np.testing.assert_array_equal(shades(matrix) > 0, expected > 0)


def test_a_billion_columns_take_no_memory():
    columns = np.array([0, 10**9 // 2, 10**9 - 1])
    matrix = sparse.csr_array((np.ones(3), (np.arange(3), columns)), shape=(3, 10**9))
    views = features, smat.smat_features, shades
    for view in views:
        view(matrix)  # compiles
    tracemalloc.start()
    *_, image = (view(matrix) for view in views)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 << 20
    assert set(np.nonzero(image)[1]) == {0, 64, 127}


def test_smats_features_of_a_known_matrix():
    dense = np.array([[1, 1, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [1, 0, 0, 1, 1]])
    found = dict(zip(smat.NAMES, smat.smat_features(canonical(dense)), strict=True))
    exponent = -np.polyfit(np.log([1, 2, 3]), np.log([2, 1, 1]), 1)[0]
    expected = [4, 5, 7, 1.75, 3, 0.6875, 3, 2 / 3, 7 / 12, 7 / 12, exponent]
    assert found == pytest.approx(dict(zip(smat.NAMES, expected, strict=True)))


@mock.patch.dict(spmv_layouts.FREE_PADDING, dia=np.inf, ell=np.inf)
@given(st.integers(0, 10_000))
def test_features_foresee_the_layouts(index):
    matrix = Corpus(nonzeros=5000)[index].matrix
    named = named_features(matrix)
    assert np.isfinite(features(matrix)).all()
    twos = IntegerMatrix(matrix.shape, matrix.indptr, matrix.indices, np.full(matrix.nnz, 2, "i4"))
    for format, tolerance in (("ell", 1e-9), ("dia", 0.15)):
        padding = lay_out(twos, format, cpu=True).arrays[-1].size / matrix.nnz
        assert 2 ** named[f"{format} padding"] == pytest.approx(padding, rel=tolerance)


@pytest.mark.parametrize(
    ("values", "width"),
    [([0.3], 1), ([4, -1], 1), ([0.5, 300], 2), ([1, 70_000], 4), ([0.1, np.pi], 4)],
)
def test_features_foresee_the_width_of_rounded_values(values, width):
    matrix = stencil(3000)
    matrix.data = np.resize(np.array(values, float), matrix.nnz)
    stored = lay_out(quantise(matrix).matrix, "dia", cpu=True).arrays[-1]
    assert 2 ** named_features(matrix)["value bytes"] == stored.itemsize == width


def test_dia_is_not_usable_where_rounding_will_split_rows():
    ones = np.ones((32, 40_000))
    real = np.random.default_rng(0).random(ones.shape)
    assert quantise(canonical(real)).owners.size > quantise(canonical(ones)).owners.size == 0
    usable = usable_formats(np.array([features(canonical(each)) for each in (ones, real)]))
    assert usable[:, FORMATS.index("dia")].tolist() == [True, False]


def test_only_formats_that_pad_little_are_usable():
    size = 4000
    shuffled = sparse.eye_array(size, format="csr")[np.random.default_rng(0).permutation(size)]
    arrow = sparse.vstack([np.ones((1, size)), sparse.eye_array(size)])
    rows = np.array([features(canonical(each)) for each in (stencil(size), shuffled, arrow)])
    usable = [" ".join(np.array(FORMATS)[row]) for row in usable_formats(rows)]
    assert usable == ["csr coo dia ell", "csr coo ell", "csr coo"]
