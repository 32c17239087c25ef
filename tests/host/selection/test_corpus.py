import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from quadir.selection.corpus import Corpus
from quadir.selection.corpus.derivations import derive
from quadir.selection.corpus.generators import FAMILIES
from quadir.selection.labels import fold_of
from quadir.sparse.matrix import canonical
from tests.host.selection.cases import real_folder

seeds, sizes = st.integers(0, 2**32), st.integers(300, 30_000)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
@given(seeds, sizes)
def test_a_family_makes_a_valid_matrix_of_about_the_size(family, seed, nonzeros):
    matrix = family(np.random.default_rng(seed), nonzeros)
    assert canonical(matrix).nnz == matrix.nnz
    assert 0 < matrix.nnz < 4 * nonzeros + 2000


@given(seeds, sizes, st.integers(1, 40), st.integers(0, 1))
def test_a_derived_matrix_reaches_the_size(seed, nonzeros, rows, oblong):
    rng = np.random.default_rng(seed)
    shape = rows, rows + 7 * oblong
    parent = canonical(sparse.random_array(shape, density=0.2, rng=rng) + sparse.eye_array(*shape))
    assert nonzeros / 2 <= canonical(derive(rng, parent, nonzeros)).nnz <= 4 * nonzeros + 2000


def test_a_matrix_depends_on_its_index_and_seed_alone(tmp_path):
    folder = real_folder(tmp_path)
    forwards = [Corpus(folder, 3, 4000)[index] for index in range(12)]
    again, other = Corpus(folder, 3, 4000), Corpus(folder, 4, 4000)
    for index, entry in reversed(list(enumerate(forwards))):
        assert again[index][:3] == entry[:3]
        assert (again[index].matrix != entry.matrix).nnz == 0
        assert entry.matrix.nnz >= 500
    assert [other[n].matrix.nnz for n in range(12)] != [entry.matrix.nnz for entry in forwards]


def test_relatives_share_a_parent_and_so_a_fold(tmp_path):
    corpus = Corpus(real_folder(tmp_path), nonzeros=4000)
    entries = [corpus[index] for index in range(40)]
    assert {entry.origin for entry in entries} == {"real", "derived", "generated"}
    assert {e.parent for e in entries if e.name.startswith("beam")} == {"beam#"}
    assert {e.parent for e in entries if e.origin != "generated"} == {"beam#", "web", "lp"}
    assert len({fold_of(entry.parent) for entry in entries}) == 5


def test_unusable_files_are_named_and_left_out(tmp_path):
    (tmp_path / "notes.txt").write_text("where these came from\n")
    scipy.io.mmwrite(tmp_path / "empty.mtx", sparse.csr_array((3, 3)))
    with pytest.raises(ValueError, match=r"no sparse matrix that can be used.*empty\.mtx"):
        Corpus(tmp_path)
    empty, notes = Corpus(real_folder(tmp_path)).left_out
    assert "an entry for every ten" in empty
    assert "notes.txt" in notes
