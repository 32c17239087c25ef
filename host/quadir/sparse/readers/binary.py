"""SciPy's `.npz` and MATLAB's `.mat`, through SciPy and, for v7.3, h5py."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from scipy import io, sparse


@contextmanager
def _damage(kind: str) -> Iterator[None]:
    """SciPy's readers meet a damaged file with errors of many types."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"not {kind}, or a truncated or damaged one ({error})") from None


def read_npz(stream: IO[bytes]) -> Any:
    if stream.read(2) != b"PK":
        raise ValueError("not an .npz archive")
    stream.seek(0)
    with _damage("a file from scipy.sparse.save_npz"):
        return sparse.load_npz(stream)


def read_mat(stream: IO[bytes], variable: str) -> Any:
    """The named variable; else SuiteSparse's `Problem.A`, or the only matrix, sparse first."""
    with _damage("a MATLAB file"):
        is_hdf5 = io.matlab.matfile_version(stream)[0] == 2
        contents = _hdf5_sparse(stream) if is_hdf5 else io.loadmat(stream, spmatrix=False)
    if is_hdf5 and not contents:
        raise ValueError("holds no sparse matrix; in MATLAB, save sparse(A)")
    found = dict(pair for name, value in contents.items() for pair in _matrices(name, value))
    listing = ", ".join(f"{name} {value.shape}" for name, value in found.items()) or "none"
    if variable:
        if variable not in found:
            raise ValueError(f"has no matrix {variable!r}; its matrices are: {listing}")
        return found[variable]
    candidates = (
        [name for name in found if name == "Problem.A"]
        or [name for name, value in found.items() if sparse.issparse(value)]
        or [name for name, value in found.items() if min(value.shape) > 1]
        or list(found)
    )
    if not candidates:
        raise ValueError("holds no numeric matrix")
    if len(candidates) > 1:
        raise ValueError(
            f"holds several matrices: {listing}. Pick one by adding its name to the file's, "
            f"as in FILE.mat:{candidates[0]}"
        )
    return found[candidates[0]]


def _hdf5_sparse(stream: IO[bytes]) -> dict[str, sparse.csc_array]:
    """The sparse matrices of a v7.3 file, each a group of CSC arrays that knows its rows."""
    import h5py

    from quadir.readers.hdf5 import check_stored

    def whole(group: h5py.Group, name: str) -> np.ndarray:
        if name not in group:  # as in a matrix of zeros
            return np.zeros(0)
        check_stored(group[name])
        return group[name][()].ravel()

    found = {}

    def visit(name: str, node: Any) -> None:
        if "MATLAB_sparse" in node.attrs and not name.startswith("#"):
            starts, rows = (whole(node, part).astype(np.int64) for part in ("jc", "ir"))
            values = whole(node, "data")
            if values.dtype.names:
                values = values["real"] + 1j * values["imag"]
            shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
            found[name.replace("/", ".")] = sparse.csc_array((values, rows, starts), shape=shape)

    with h5py.File(stream, "r") as file:
        file.visititems(visit)
    return found


def _matrices(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The numeric matrices in a variable, with those in a structure named by their fields."""
    if sparse.issparse(value):
        yield name, value
    elif isinstance(value, np.ndarray) and not name.startswith("__"):
        if value.dtype.names and value.size == 1:
            for field in value.dtype.names:
                yield from _matrices(f"{name}.{field}", value[field].item())
        elif value.ndim == 2 and value.dtype.kind in "biufc":
            yield name, value
