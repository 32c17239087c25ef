"""Picks one array from a file that may hold several."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

NUMERIC_KINDS = "biuf"
_LISTED = 12


class Described(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...


def require_numbers(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in NUMERIC_KINDS:
        raise ValueError(f"holds {dtype} values; Quadir needs real numbers")


def choose_array(arrays: Mapping[str, Described], name: str | None, least_ndim: int) -> str:
    """`name`, or else the only numeric array that has `least_ndim` axes longer than 1."""

    def listing(keys: list[str]) -> str:
        largest = sorted(keys, key=lambda key: -math.prod(arrays[key].shape))[:_LISTED]
        rest = f" and {len(keys) - _LISTED} more" if len(keys) > _LISTED else ""
        return (", ".join(f"{key} {arrays[key].shape}" for key in largest) or "none") + rest

    if name is None:
        numeric = [key for key, array in arrays.items() if array.dtype.kind in NUMERIC_KINDS]
        fitting = [k for k in numeric if sum(size > 1 for size in arrays[k].shape) >= least_ndim]
        if len(fitting) > 1:
            raise ValueError(f"holds several arrays: {listing(fitting)}; pick one with --array")
        if not fitting and len(arrays) != 1:
            raise ValueError(
                f"has no numeric {least_ndim}-D array; its arrays are: {listing(list(arrays))}"
            )
        name = (fitting or list(arrays))[0]
    name = name if name in arrays else name.strip("/").replace(".", "/")
    if name not in arrays:
        raise ValueError(f"has no array {name!r}; its arrays are: {listing(list(arrays))}")
    require_numbers(arrays[name].dtype)
    return name
