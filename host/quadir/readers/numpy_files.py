"""`.npy` and `.npz` files, opened without loading them and without pickle."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from quadir.readers.choice import choose_array, require_numbers
from quadir.readers.lazy import BLOCK_BYTES, Spill, Stored


def _header(stream: IO[bytes], path: Path) -> Stored:
    try:
        major, _ = npy.read_magic(stream)
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, fortran, dtype = read(stream)
    except (ValueError, SyntaxError, TokenError) as error:
        raise ValueError(f"not a NumPy array file, or a damaged one ({error})") from None
    return Stored(path, stream.tell(), dtype, shape, "F" if fortran else "C")


def _check(array: Stored, file_bytes: int) -> Stored:
    require_numbers(array.dtype)
    needed = array.offset + math.prod(array.shape) * array.dtype.itemsize
    if needed > file_bytes or min(array.shape, default=0) < 0:
        raise ValueError(
            f"truncated: shape {array.shape} needs {needed:,} bytes, but there are {file_bytes:,}"
        )
    if needed < file_bytes:
        raise ValueError(
            f"{file_bytes - needed:,} bytes follow its array of shape {array.shape}; "
            "if several arrays were saved into it, save each to its own file"
        )
    return array


def open_npy(path: Path) -> Stored:
    with path.open("rb") as stream:
        return _check(_header(stream, path), path.stat().st_size)


def open_npz(path: Path, name: str | None, least_ndim: int, spill: Spill) -> Stored:
    """Open the array `name`, or else the only numeric one with `least_ndim` dimensions or more."""
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = {}
            for member in archive.namelist():
                if member.endswith(".npy"):
                    with archive.open(member) as stream:
                        arrays[member.removesuffix(".npy")] = _header(stream, path)
            name = choose_array(arrays, name, least_ndim)
            array = _check(arrays[name], archive.getinfo(f"{name}.npy").file_size)
            with archive.open(f"{name}.npy") as stream:
                stream.seek(array.offset)
                pieces = iter(lambda: stream.read(BLOCK_BYTES), b"")
                blocks = (np.frombuffer(piece, np.uint8) for piece in pieces)
                return spill.store(blocks, array.dtype, array.shape)._replace(order=array.order)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"not an .npz archive, or a truncated or damaged one ({error})") from None
