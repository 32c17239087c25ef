"""`.npy` and `.npz` files, opened without loading them and without pickle."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO

from numpy.lib import format as npy

from quadir.readers.lazy import BLOCK_BYTES, Spill, Stored

NUMERIC_KINDS = "biuf"


def _header(stream: IO[bytes], path: Path) -> Stored:
    try:
        major, _ = npy.read_magic(stream)
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, fortran, dtype = read(stream)
    except (ValueError, SyntaxError, TokenError) as error:
        raise ValueError(f"not a NumPy array file, or a damaged one ({error})") from None
    return Stored(path, stream.tell(), dtype, shape, "F" if fortran else "C")


def _check(array: Stored, file_bytes: int) -> Stored:
    if array.dtype.kind not in NUMERIC_KINDS:
        raise ValueError(f"holds {array.dtype} values; Quadir needs real numbers")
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
            name = _choose(arrays, name, least_ndim)
            array = _check(arrays[name], archive.getinfo(f"{name}.npy").file_size)
            with archive.open(f"{name}.npy") as stream:
                stream.seek(array.offset)
                file, offset, _ = spill.append(iter(lambda: stream.read(BLOCK_BYTES), b""))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"not an .npz archive, or a truncated or damaged one ({error})") from None
    return array._replace(file=file, offset=offset)


def _choose(arrays: dict[str, Stored], name: str | None, least_ndim: int) -> str:
    listing = ", ".join(f"{key} {array.shape}" for key, array in arrays.items()) or "none"
    if name is not None:
        if name not in arrays:
            raise ValueError(f"has no array {name!r}; its arrays are: {listing}")
        return name
    candidates = [
        key
        for key, array in arrays.items()
        if len(array.shape) >= least_ndim and array.dtype.kind in NUMERIC_KINDS
    ]
    if len(candidates) == 1 or len(arrays) == 1:
        return (candidates or list(arrays))[0]
    if not candidates:
        raise ValueError(f"has no numeric {least_ndim}-D array; its arrays are: {listing}")
    raise ValueError(
        f"holds several arrays: {listing}. Pick one by adding its name to the file's, "
        f"as in {next(iter(arrays.values())).file}:{candidates[0]}"
    )
