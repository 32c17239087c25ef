import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from quadir import read_rows, read_vectors

TABLE = np.random.default_rng(0).integers(10, 200, size=(40, 6))
NAMES = list("abcdef")


def save_hdf5(path, array, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("group/X", data=array, **options)
        file["group/loop"], file["note"], file["rate"] = file["group"], "text", 3.0


def save_matlab_73(path, array):
    """A struct whose field is a cell that holds the array, as FieldTrip saves recordings."""
    with h5py.File(path, "w", userblock_size=512) as file:
        cell = file.create_dataset("#refs#/a", data=array.T)
        file.create_dataset("data/trial", data=[[cell.ref]], dtype=h5py.ref_dtype)
        file["data/names"] = np.full((4, 5), 65, "u2")
        file["data/names"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")


def save_matlab_5(path, array):
    cell = np.empty((1, 1), object)
    cell[0, 0] = array
    scipy.io.savemat(path, {"data": {"trial": cell, "rate": 3.0}, "note": "text"})


def save_vecs(path, array):
    values = array.astype({".fvecs": "<f4", ".bvecs": "u1", ".ivecs": "<i4"}[path.suffix])
    path.write_bytes(b"".join(len(row).to_bytes(4, "little") + row.tobytes() for row in values))


def save_frame(path, array):
    frame = pd.DataFrame(array, index=[f"row {n}" for n in range(len(array))]).rename(columns=str)
    frame.to_parquet(path, row_group_size=7)


ANY_SHAPE = {
    "a.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "a.npz": np.savez,
    "plain.h5": save_hdf5,
    "packed.HDF5": lambda path, array: save_hdf5(path, array.astype(">f4"), compression="gzip"),
    "new.mat": save_matlab_73,
    "old.mat": save_matlab_5,
}
SAVERS = ANY_SHAPE | {
    "a.fvecs": save_vecs,
    "a.bvecs": save_vecs,
    "a.ivecs": save_vecs,
    "frame.parquet": save_frame,
    "a.csv.gz": lambda path, array: np.savetxt(path, array, delimiter=","),
}


@pytest.fixture
def save(tmp_path):
    def save(name, array=TABLE):
        SAVERS[name](tmp_path / name, array)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_rows_columns_and_vectors(save, name):
    path = save(name)
    np.testing.assert_array_equal(read_rows(path), TABLE)
    np.testing.assert_array_equal(read_rows([path, path]), np.r_[TABLE, TABLE])
    np.testing.assert_array_equal(read_rows(path, transpose=True), TABLE.T)
    np.testing.assert_array_equal(read_vectors(path, 6), TABLE.T)
    picked = read_rows(path, columns=["2-5"], drop_columns=3, label=4)
    np.testing.assert_array_equal(picked, TABLE[:, [1, 4]])


@pytest.mark.parametrize("name", ANY_SHAPE)
def test_three_dimensions_flatten_as_asked(save, name):
    path = save(name, TABLE.reshape(8, 5, 6))
    with pytest.raises(ValueError, match=r"--flatten cube .*\(40, 6\).*\(8, 30\)"):
        read_rows(path)
    np.testing.assert_array_equal(read_rows(path, flatten="cube"), TABLE)
    np.testing.assert_array_equal(read_rows(path, flatten="images"), TABLE.reshape(8, 30))


@given(name=st.sampled_from(list(SAVERS)), share=st.floats(0, 0.99))
def test_a_truncated_file_is_refused_by_name(tmp_path_factory, name, share):
    path = tmp_path_factory.mktemp("cut") / name
    SAVERS[name](path, TABLE)
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data)) | 1])
    with pytest.raises(ValueError, match=name):
        read_rows(path)


@pytest.mark.parametrize("name", ["new.mat", "old.mat"])
def test_arrays_inside_matlab_structs_and_cells_have_paths(save, name):
    np.testing.assert_array_equal(read_rows(save(name), array="data/trial/1"), TABLE)
    with pytest.raises(ValueError, match=r"data/trial/1 \(40, 6\)"):
        read_rows(save(name), array="X")


def test_an_hdf5_array_that_was_never_written_is_refused_at_once(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("X", (10**12, 100), "f4", chunks=(100, 100))
    with pytest.raises(ValueError, match="claims shape"):
        read_rows(tmp_path / "a.h5")


def test_raw_binary_needs_its_type_and_a_width_that_fits(tmp_path):
    path = tmp_path / "capture.bin"
    TABLE.astype(">i2").tofile(path)
    np.testing.assert_array_equal(read_rows(path, dtype=">i2", width=6), TABLE)
    for options, cause in [
        ({}, "--dtype"),
        ({"dtype": "i2"}, "--width"),
        ({"dtype": "i2", "width": 7}, "not whole rows"),
        ({"dtype": "word", "width": 6}, "not a type"),
    ]:
        with pytest.raises(ValueError, match=cause):
            read_rows(path, **options)


def test_vecs_rows_of_another_length_are_located(save):
    path = save("a.fvecs")
    data = bytearray(path.read_bytes())
    data[28 * 9] = 5
    path.write_bytes(data)
    with pytest.raises(ValueError, match="row 10 "):
        read_rows(path)


def test_parquet_lists_are_spread_and_labels_refused(tmp_path):
    path = tmp_path / "a.parquet"
    rows = TABLE.tolist()
    pq.write_table(pa.table({"id": range(40), "text": ["t"] * 40, "vector": rows}), path)
    with pytest.raises(ValueError, match=r"column 1 \('id'\) looks like"):
        read_rows(path)
    with pytest.raises(ValueError, match=r"column 2 \('text'\) holds text"):
        read_rows(path, drop_columns="id")
    np.testing.assert_array_equal(read_rows(path, columns="vector"), TABLE)
    pq.write_table(pa.table({"vector": [*rows, [1, 2]]}), path)
    with pytest.raises(ValueError, match=r"row 41, .* 6 values"):
        read_rows(path)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_empty_cells_and_fill_values_mark_rows_as_missing(tmp_path, kind):
    frame = pd.DataFrame(TABLE, columns=NAMES, dtype="Float32")
    frame.iloc[0, 5], frame.iloc[7, 2] = None, -999.9
    path = tmp_path / f"a.{kind}"
    getattr(frame, f"to_{kind}")(path, index=False)
    with pytest.raises(ValueError, match=r"column 6 \('f'\): is empty.*--missing"):
        read_rows(path)
    rows = read_rows(path, missing=-999.9)
    assert np.flatnonzero(rows.missing).tolist() == [0, 7]
    np.testing.assert_array_equal(rows, np.delete(TABLE, [0, 7], axis=0))


def test_an_hdf5_link_is_read_from_the_file_that_it_leads_to(tmp_path):
    save_hdf5(tmp_path / "part.h5", TABLE)
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file["X"], file["filler"] = h5py.ExternalLink("part.h5", "group/X"), np.zeros(9999)
    np.testing.assert_array_equal(read_rows(tmp_path / "all.h5", array="X"), TABLE)
