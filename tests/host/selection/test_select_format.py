import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from quadir import open_device, select_format
from quadir.selection import Selection
from quadir.selection.corpus import Corpus
from quadir.selection.models import KINDS
from quadir.sparse.examples import power_law, stencil
from quadir_hw.spmv.job import FORMATS


def wide(columns, entries=120_000):
    rng = np.random.default_rng(0)
    places = rng.integers(0, [[1000], [columns]], (2, entries))
    return sparse.coo_array((np.ones(entries), tuple(places)), shape=(1000, columns))


@pytest.mark.parametrize("kind", KINDS)
def test_shipped_selectors_know_a_stencil_from_a_graph(kind):
    for matrix, formats in ((stencil(10**6), ["dia"]), (power_law(10**6), ["csr", "coo"])):
        chosen = select_format(matrix, model=kind)
        assert chosen.format in formats
        assert list(chosen.probabilities) == list(FORMATS)
        assert sum(chosen.probabilities.values()) == pytest.approx(1)
        assert chosen.probabilities[chosen.format] == max(chosen.probabilities.values())
        assert kind in chosen.basis


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from(["csr", "csc", "coo"]))
def test_auto_runs_the_selected_format_and_gives_the_same_bits(index, storage):
    matrix = Corpus(seed=7, nonzeros=200_000)[index].matrix
    x = np.random.default_rng(index).standard_normal(matrix.shape[1])
    with open_device("opencl") as device:
        automatic = device.spmv(matrix)
        assert automatic.format == select_format(matrix.asformat(storage), device).format
        np.testing.assert_array_equal(automatic @ x, device.spmv(matrix, "csr") @ x)


def test_auto_falls_back_on_csr_if_the_suggestion_is_refused(monkeypatch):
    with open_device("opencl") as device:
        monkeypatch.setattr(device, "suggested_format", lambda matrix: "dia")
        assert device.spmv(power_law(200_000)).format == "csr"


@pytest.mark.parametrize(
    "matrix",
    [
        np.eye(3),
        sparse.csr_array((0, 0)),
        sparse.coo_array((5000, 7000)),
        stencil(90_000),
        wide(10**9),
        sparse.coo_array((2**40, 2**40)),
    ],
    ids=lambda matrix: str(matrix.shape),
)
def test_small_empty_and_vast_matrices_are_csr(matrix):
    chosen = select_format(matrix)
    assert chosen == Selection("csr", {"csr": 1, "coo": 0, "dia": 0, "ell": 0}, chosen.basis)


@pytest.mark.parametrize("kind", KINDS)
def test_lopsided_matrices_get_a_format_that_runs(kind):
    for matrix in (np.ones((1, 150_000)), np.ones((150_000, 1)), wide(2**28)):
        chosen = select_format(matrix, model=kind)
        assert chosen.probabilities[chosen.format] >= 0.25
        assert matrix.shape[0] > 1 or chosen.format in ("csr", "coo")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(3),), "two dimensions"),
        ((np.eye(3) * 1j,), "complex"),
        (("matrix.mtx",), "read_sparse"),
        ((np.eye(3), "opencl:9.0", "tree"), "no device"),
        ((np.eye(3), "verilator"), "OpenCL devices only"),
        ((np.eye(3), None, "forest"), "features, cnn, tree or a selector's file"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        select_format(*arguments)


def test_the_default_needs_neither_jax_nor_scikit_learn_nor_opencl():
    program = (
        "import sys; sys.modules.update(jax=None, sklearn=None, pyopencl=None); import quadir\n"
        "from quadir.sparse.examples import stencil\n"
        "print(quadir.select_format(stencil(10**6)).format)\n"
        "quadir.select_format(stencil(10**6), model='cnn')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "dia\n"
    assert "`cnn` extra" in done.stderr


def test_the_users_matrix_is_left_as_it_was():
    matrix = stencil(150_000)
    matrix.data[5], matrix.indices[:3] = 0, matrix.indices[2::-1].copy()
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    assert select_format(matrix).format == "dia"
