import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from quadir import read_sparse
from tests.host.sparse.cases import scattered

MATRIX = scattered(20, 15, decades=5)

# Symmetric, with a right-hand side, fields that touch, and exponents in each Fortran spelling.
HARWELL_BOEING = """\
A title                                                                 KEY
             6             1             1             2             1
RSA                        3             3             4             0
(4I1)           (4I1)           (1P,3D10.3)         (3F5.1)
F                          1             0
1345
1223
 1.500D+03-2.000E+00 1.000-100
    25.000
  1.0  2.0  3.0
"""


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia"])
def test_npz(tmp_path, format):
    sp.save_npz(tmp_path / "a.npz", MATRIX.asformat(format))
    assert not (read_sparse(tmp_path / "a.npz") != MATRIX).nnz


@pytest.mark.parametrize(
    ("variables", "suffix"),
    [
        ({"K": MATRIX, "dense": np.ones((3, 3)), "name": "text"}, ""),
        ({"K": MATRIX.toarray(), "b": np.ones(20)}, ""),
        ({"Problem": {"A": MATRIX, "Zeros": 2 * MATRIX, "title": "text"}}, ""),
        ({"K": 2 * MATRIX, "M": MATRIX}, ":M"),
    ],
)
def test_mat(tmp_path, variables, suffix):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    assert not (read_sparse(f"{tmp_path}/a.mat{suffix}") != MATRIX).nnz


def test_mat_73(tmp_path):
    stored, path = MATRIX.tocsc(), tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, factor in (("Problem/A", 1), ("Problem/aux/M", 2)):
            group = file.create_group(name)
            group.attrs["MATLAB_sparse"] = np.uint64(MATRIX.shape[0])
            group["ir"], group["jc"] = np.uint64(stored.indices), np.uint64(stored.indptr)
            group["data"] = factor * stored.data
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3".ljust(124) + b"\0\2IM")
    assert not (read_sparse(path) != MATRIX).nnz
    assert not (read_sparse(f"{path}:Problem.aux.M") != 2 * MATRIX).nnz


def test_harwell_boeing_as_scipy_writes_it(tmp_path):
    scipy.io.hb_write(tmp_path / "a.rb", MATRIX.tocsc())
    assert not (read_sparse(tmp_path / "a.rb") != MATRIX).nnz


def test_harwell_boeing_as_fortran_writes_it(tmp_path):
    (tmp_path / "a.rsa").write_text(HARWELL_BOEING)
    expected = [[1500, -2, 0], [-2, 1e-100, 0], [0, 0, 2.5]]
    assert read_sparse(tmp_path / "a.rsa").toarray().tolist() == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("RSA", "CSA", "complex"),
        ("RSA", "RSE", "unassembled"),
        ("RSA", "ISA", "declared integer"),
        ("RSA", "???", "not a Harwell-Boeing file"),
        ("RSA                        3", "RSA           10000000000000", "a matrix may have"),
        ("1345", "1435", "column pointers"),
        ("1223", "1224", "row index 4 is out of range"),
        ("25.000", "25,000", "'25,000' among its values"),
        ("    25.000\n  1.0  2.0  3.0\n", "", "truncated"),
    ],
)
def test_bad_harwell_boeing_is_refused(tmp_path, old, new, message):
    (tmp_path / "a.rsa").write_text(HARWELL_BOEING.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_sparse(tmp_path / "a.rsa")


def csr_file(path, **changes):
    arrays = {"format": "csr", "shape": (1, 2), "data": [1.0], "indices": [1], "indptr": [0, 1]}
    np.savez(path, **arrays | changes)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npz", lambda path: np.savez(path, X=np.eye(2)), "not a file from scipy.sparse"),
        ("a.npz", lambda path: path.write_text("text"), "not an .npz"),
        ("a.npz", lambda path: csr_file(path, indices=[2]), "< 2"),
        ("a.npz", lambda path: csr_file(path, data=[np.inf]), "finite"),
        ("a.npz", lambda path: csr_file(path, data=[1j]), "complex"),
        ("a.npz", lambda path: csr_file(path, data=[None]), "allow_pickle"),
        ("a.npz", lambda path: csr_file(path, shape=(1, 10**12)), "a matrix may have"),
        ("a.mat", lambda path: scipy.io.savemat(path, {"K": MATRIX, "M": MATRIX}), "FILE.mat:K"),
        ("a.mat", lambda path: scipy.io.savemat(path, {"K": "text"}), "no numeric matrix"),
        ("a.mat", lambda path: path.write_bytes(b"MATLAB 7.3".ljust(124) + b"\0\2IM"), "damaged"),
    ],
)
def test_bad_binary_files_are_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        read_sparse(tmp_path / name)


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_truncated_binary_files_are_refused(tmp_path, name):
    sp.save_npz(tmp_path / "a.npz", MATRIX)
    scipy.io.savemat(tmp_path / "a.mat", {"K": MATRIX})
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="truncated"):
        read_sparse(tmp_path / name)
