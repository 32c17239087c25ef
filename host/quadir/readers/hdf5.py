"""HDF5 files, and MATLAB v7.3 files, which are HDF5 with every array's axes reversed."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from quadir.readers.choice import choose_array
from quadir.readers.lazy import BLOCK_BYTES, Spill, Stored

MAX_ARRAYS = 100_000
# Deflate's best is about 1,000 to 1; a claim far past it is of chunks that were never written.
MAX_EXPANSION = 20_000


class _Array(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    dataset: h5py.Dataset


def _datasets(file: h5py.File, matlab: bool) -> Iterator[tuple[str, h5py.Dataset]]:
    """Every dataset by its path. The cells of a MATLAB cell array are numbered from 1."""
    pending, seen = [("", file)], set()
    while pending:
        name, node = pending.pop()
        if node is None or node.id in seen or name.startswith("#"):
            continue
        seen.add(node.id)
        if len(seen) > MAX_ARRAYS:
            raise ValueError(f"holds more than {MAX_ARRAYS:,} arrays")
        if isinstance(node, h5py.Group):
            if "MATLAB_sparse" not in node.attrs:
                pending += ((f"{name}/{key}".lstrip("/"), node.get(key)) for key in node)
        elif not isinstance(node, h5py.Dataset) or node.shape is None:
            continue
        elif matlab and h5py.check_ref_dtype(node.dtype) and node.size <= MAX_ARRAYS:
            pending += ((f"{name}/{n}", file[cell]) for n, cell in enumerate(node[()].flat, 1))
        elif node.attrs.get("MATLAB_class") != b"char" and "MATLAB_empty" not in node.attrs:
            yield name, node


def check_stored(dataset: h5py.Dataset) -> None:
    shape, stored = dataset.shape, dataset.id.get_storage_size()
    if dataset.nbytes > max(BLOCK_BYTES, MAX_EXPANSION * stored) and not dataset.is_virtual:
        raise ValueError(f"its array claims shape {shape}, but only {stored:,} bytes are stored")


def _store(dataset: h5py.Dataset, spill: Spill) -> Stored:
    shape, dtype = dataset.shape, dataset.dtype
    offset, stored = dataset.id.get_offset(), dataset.id.get_storage_size()
    plain_type = dataset.id.get_type().equal(h5py.h5t.py_create(dtype))
    if offset is not None and stored and plain_type:
        # A link can lead into another file.
        return Stored(Path(dataset.file.filename), offset, dtype, shape)
    check_stored(dataset)
    if not shape or 0 in shape:
        return spill.store([np.asarray(dataset[()])], dtype, shape)
    # Whole chunks at a time, so that none is decompressed twice.
    tall = dataset.chunks[0] if dataset.chunks else 1
    step = tall * max(1, BLOCK_BYTES // (tall * math.prod(shape[1:]) * dtype.itemsize))
    return spill.store((dataset[n : n + step] for n in range(0, shape[0], step)), dtype, shape)


def open_hdf5(path: Path, name: str | None, least_ndim: int, spill: Spill) -> Stored:
    with path.open("rb") as stream:
        matlab = stream.read(6) == b"MATLAB"
    order = -1 if matlab else 1
    try:
        with h5py.File(path, "r") as file:
            arrays = {
                key: _Array(dataset.shape[::order], dataset.dtype, dataset)
                for key, dataset in _datasets(file, matlab)
            }
            array = _store(arrays[choose_array(arrays, name, least_ndim)].dataset, spill)
    except (OSError, KeyError, TypeError, RuntimeError) as error:
        raise ValueError(f"cannot be read as HDF5; it may be truncated ({error})") from None
    return array.transposed() if matlab else array
