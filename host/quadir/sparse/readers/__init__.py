"""Reads a sparse matrix from Matrix Market, Harwell-Boeing, SciPy `.npz` or MATLAB `.mat`."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from pathlib import Path
from typing import Any

from scipy import sparse

from quadir.sparse.matrix import MAX_UNUSED_COLUMNS, canonical
from quadir.sparse.readers.binary import read_mat, read_npz
from quadir.sparse.readers.entries import check_claim
from quadir.sparse.readers.harwell_boeing import read_harwell_boeing
from quadir.sparse.readers.matrix_market import read_matrix_market

_COMPRESSIONS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HARWELL_BOEING = re.compile(r"\.(hb|rb|[rcpi][suhzr][ae])")


def read_sparse(path: str | os.PathLike[str]) -> sparse.csr_array:
    """The matrix as float64 CSR, with duplicates summed and zeros left out.

    The suffix gives the format, and Matrix Market is the default. Text may be compressed as `.gz`,
    `.bz2` or `.xz`. `data.mat:K` picks the variable `K`. A file that breaks its format but has only
    one reading loads with a warning that says how it was read.
    """
    name, _, variable = os.fspath(path).rpartition(":")
    if not name.lower().endswith(".mat"):
        name, variable = os.fspath(path), ""
    try:
        matrix = _read(Path(name), variable)
        if matrix.ndim == 2:
            check_claim(matrix.shape[0], matrix.shape[1], matrix.size)
        return canonical(matrix, MAX_UNUSED_COLUMNS, copy=False)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _read(file: Path, variable: str) -> Any:
    suffix = file.suffix.lower()
    with file.open("rb") as raw:
        if suffix == ".npz":
            return read_npz(raw)
        if suffix == ".mat":
            return read_mat(raw, variable)
    inner = Path(file.stem).suffix.lower() if suffix in _COMPRESSIONS else suffix
    if inner == ".tar":
        raise ValueError("is an archive; unpack it and name the matrix file inside")
    if inner in (".npy", ".parquet", ".h5"):
        raise ValueError("is no Matrix Market, Harwell-Boeing, SciPy .npz or MATLAB .mat file")
    read = read_harwell_boeing if _HARWELL_BOEING.fullmatch(inner) else read_matrix_market
    opener = _COMPRESSIONS.get(suffix, open)
    try:
        with opener(file, "rt", encoding="utf-8-sig", errors="replace") as text:
            return read(text)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"not a {suffix} file, or a truncated or damaged one ({error})") from None
