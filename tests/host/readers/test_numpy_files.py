import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir import read_rows, readers
from quadir.readers import lazy

TABLE = np.arange(200 * 6).reshape(200, 6) % 251


@pytest.mark.parametrize("dtype", ["u1", ">i4", "f2", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_npy_and_npz_keep_their_values(tmp_path, dtype, order):
    table = np.asarray(TABLE, dtype, order)
    np.save(tmp_path / "a.npy", table)
    np.savez_compressed(tmp_path / "a.npz", X=table, y=np.arange(200))
    for name in ("a.npy", "a.npz", "a.npz:X"):
        np.testing.assert_array_equal(read_rows(tmp_path / name), TABLE)
    np.testing.assert_array_equal(read_rows(tmp_path / name, drop_columns=[1]), TABLE[:, 1:])


def test_several_arrays_need_a_name(tmp_path):
    np.savez(tmp_path / "a.npz", train=TABLE, test=TABLE[:5])
    with pytest.raises(ValueError, match=r"train \(200, 6\), test \(5, 6\).*--array"):
        read_rows(tmp_path / "a.npz")
    assert read_rows(tmp_path / "a.npz:test").shape == (5, 6)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(5), "1-dimensional"),
        (np.ones((0, 3)), "empty"),
        (np.ones((2, 2), complex), "real numbers"),
        (np.array([[{}]]), "real numbers"),
    ],
)
def test_arrays_that_are_not_rows_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=cause):
        read_rows(tmp_path / "a.npy")


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez_compressed)])
@pytest.mark.parametrize("kept", [0, 9, 100, -1])
def test_truncated_files_are_refused(tmp_path, name, save, kept):
    path = tmp_path / name
    save(path, TABLE)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"truncated|damaged"):
        read_rows(path)


@given(
    key=st.slices(200) | st.integers(-200, 199) | st.lists(st.integers(-200, 199), min_size=1),
    cut=st.integers(1, 199),
)
def test_lazy_rows_over_many_files_index_like_an_array(tmp_path_factory, key, cut):
    folder = tmp_path_factory.mktemp("parts")
    np.save(folder / "1.npy", TABLE[:cut])
    np.savez(folder / "2.npz", TABLE[cut:])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(readers, "LAZY_BYTES", 0)
        patch.setattr(lazy, "_MAPPED_BYTES", 1000)
        rows = read_rows([folder / "1.npy", folder / "2.npz"])
        assert isinstance(rows, lazy.LazyRows)
        np.testing.assert_array_equal(rows[key], TABLE[key])


def test_files_of_different_widths_are_not_joined(tmp_path):
    np.save(tmp_path / "1.npy", TABLE)
    np.save(tmp_path / "2.npy", TABLE[:, :5])
    with pytest.raises(ValueError, match=r"2\.npy: has 5 columns"):
        read_rows([tmp_path / "1.npy", tmp_path / "2.npy"])
