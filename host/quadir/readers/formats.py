"""Opens one file, of any format, as an array on disk."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from quadir.readers.columns import select_columns
from quadir.readers.lazy import BLOCK_BYTES, Spill, Stored
from quadir.readers.numpy_files import open_npy, open_npz
from quadir.readers.options import ReadOptions
from quadir.readers.raw import VECS_TYPES, open_raw, open_vecs
from quadir.readers.text import open_table

PathLike = str | os.PathLike[str]

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat")
_PARQUET = (".parquet", ".pq")
_HDF5 = (".h5", ".hdf5", ".hdf", ".he5")
_CONTAINERS = (".npz", ".mat", *_HDF5)


def split_array_name(path: PathLike) -> tuple[Path, str | None]:
    """`data.npz:X` names the array `X` in `data.npz`."""
    file, _, array = os.fspath(path).rpartition(":")
    return (Path(file), array) if file.lower().endswith(_CONTAINERS) else (Path(path), None)


@contextmanager
def reading(path: PathLike, options: ReadOptions) -> Iterator[tuple[Path, ReadOptions]]:
    """Yield the file and its options, and put its name on any complaint about it."""
    file, array = split_array_name(path)
    file.open("rb").close()
    try:
        yield file, replace(options, array=array or options.array)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def is_text(path: Path, options: ReadOptions) -> bool:
    return options.dtype is None and path.name.lower().removesuffix(".gz").endswith(_TEXT)


def open_array(
    path: Path, options: ReadOptions, least_ndim: int, spill: Spill
) -> tuple[Stored, list[str]]:
    """The array as the file has it. A table comes with its columns chosen, and their headings."""
    suffix = path.suffix.lower()
    if options.array is not None and suffix not in _CONTAINERS:
        raise ValueError("holds one array, so --array does not apply")
    if options.dtype is not None and options.width is not None:
        if suffix in (".npy", *_CONTAINERS, *_PARQUET, *VECS_TYPES):
            raise ValueError("states its own type and width; --dtype is for raw binary")
        return open_raw(path, options.dtype, options.width), []
    if is_text(path, options):
        return open_table(path, options, spill)
    if suffix in _PARQUET:
        from quadir.readers.parquet import open_parquet

        return open_parquet(path, options, spill)
    if suffix in VECS_TYPES:
        return open_vecs(path), []
    if suffix == ".npy":
        return open_npy(path), []
    if suffix in _CONTAINERS:
        return _open_container(path, options.array, least_ndim, spill), []
    known = ", ".join((".npy", *_CONTAINERS, *_TEXT, *_PARQUET, *VECS_TYPES))
    raise ValueError(f"unknown file type. Quadir reads {known}; raw binary needs --dtype, --width")


def _open_container(path: Path, name: str | None, least_ndim: int, spill: Spill) -> Stored:
    if path.suffix.lower() == ".npz":
        return open_npz(path, name, least_ndim, spill)
    import h5py

    from quadir.readers.hdf5 import open_hdf5

    if path.suffix.lower() != ".mat" or h5py.is_hdf5(path):
        return open_hdf5(path, name, least_ndim, spill)
    from quadir.readers.matlab import open_matlab

    return open_matlab(path, name, least_ndim, spill)


def open_matrix(path: Path, options: ReadOptions, spill: Spill) -> tuple[Stored, list[str]]:
    """The file as rows by columns, and any headings."""
    array, headings = open_array(path, options, 2, spill)
    if 0 in array.shape:
        raise ValueError(f"its array of shape {array.shape} is empty")
    if len(array.shape) > 2:
        array = _flattened(array, options.flatten, spill)
    elif len(array.shape) < 2:
        raise ValueError(
            f"its array of shape {array.shape} is {len(array.shape)}-dimensional; "
            "Quadir needs rows by columns"
        )
    if options.transpose:
        array, headings = _in_row_order(array, spill, transpose=True), []
    is_table = is_text(path, options) or path.suffix.lower() in _PARQUET
    picked = options.columns is not None or options.drop_columns or options.label is not None
    if picked and not is_table:
        present = np.arange(array.shape[1])[array.columns]
        array = array._replace(columns=present[select_columns(array.width, [], options)].tolist())
    return array, headings


def _flattened(array: Stored, how: str | None, spill: Spill) -> Stored:
    shapes = {
        "cube": (math.prod(array.shape[:-1]), array.shape[-1]),
        "images": (array.shape[0], math.prod(array.shape[1:])),
    }
    if how is None:
        raise ValueError(
            f"its array of shape {array.shape} is {len(array.shape)}-dimensional; --flatten cube "
            f"reads it as {shapes['cube']}, and --flatten images as {shapes['images']}"
        )
    return (array if array.order == "C" else _in_row_order(array, spill))._replace(
        shape=shapes[how]
    )


def _in_row_order(array: Stored, spill: Spill, *, transpose: bool = False) -> Stored:
    """A copy whose rows are contiguous, since reading scattered rows is slow."""

    def view() -> np.ndarray:
        return array.mapped().T if transpose else array.mapped()

    shape = view().shape
    step = max(1, BLOCK_BYTES // (math.prod(shape[1:]) * array.dtype.itemsize))
    return spill.store((view()[n : n + step] for n in range(0, shape[0], step)), array.dtype, shape)
