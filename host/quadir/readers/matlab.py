"""MATLAB files up to v7, which SciPy reads whole."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io.matlab import MatReadError, loadmat

from quadir.readers.choice import choose_array
from quadir.readers.lazy import Spill, Stored


def _arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """The arrays inside structs and cells, by their path. Cells are numbered from 1."""
    if type(value) is not np.ndarray:
        return
    if value.dtype.names:
        for number, struct in enumerate(value.T.flat, 1):
            stem = name if value.size == 1 else f"{name}/{number}"
            for field in value.dtype.names:
                yield from _arrays(f"{stem}/{field}", struct[field])
    elif value.dtype == object:
        for number, cell in enumerate(value.T.flat, 1):
            yield from _arrays(f"{name}/{number}", cell)
    else:
        yield name, value


def open_matlab(path: Path, name: str | None, least_ndim: int, spill: Spill) -> Stored:
    with path.open("rb") as stream:
        try:
            variables = loadmat(stream)
        except (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
            raise ValueError(f"not a MATLAB file, or a truncated one ({error})") from None
    arrays = {
        key: array
        for variable, value in variables.items()
        if not variable.startswith("__")
        for key, array in _arrays(variable, value)
    }
    array = arrays[choose_array(arrays, name, least_ndim)]
    return spill.store([array], array.dtype, array.shape)
