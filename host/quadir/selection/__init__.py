"""Predicts which sparse format an OpenCL device multiplies fastest."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from quadir.selection.features import features, usable_formats
from quadir.selection.library import find_selector
from quadir.sparse.matrix import MAX_DIMENSION, canonical, check_real
from quadir_hw.spmv.job import FORMATS

if TYPE_CHECKING:
    from quadir.devices.base import Device

# Below this, launching a kernel takes longer than running it, whatever the format.
LEAST_NONZEROS = 100_000


class Selection(NamedTuple):
    """`probabilities` gives each format's chance of being the fastest. `basis` says who decided."""

    format: str
    probabilities: dict[str, float]
    basis: str


def select_format(
    A: Any, device: Device | str | None = None, model: str | os.PathLike[str] | None = None
) -> Selection:
    """The format that `device.spmv(A)` picks on an OpenCL device, by default `opencl`.

    `model` is `features`, `cnn` or `tree` for a shipped selector, or the path of a trained one.
    Without it, the selector adapted to the device decides, or else the shipped `features`.
    """
    if sparse.issparse(A) and A.ndim == 2 and max(A.shape) > MAX_DIMENSION:
        check_real(A.dtype, "the matrix")
        return _csr(f"past {MAX_DIMENSION:,} rows or columns there are no timings to go by")
    return choose(canonical(A, copy=False), device, model)


def choose(
    matrix: sparse.csr_array,
    device: Device | str | None,
    model: str | os.PathLike[str] | None = None,
) -> Selection:
    """`select_format` of a canonical matrix."""
    selector, name = find_selector(model, device)
    if matrix.nnz < LEAST_NONZEROS:
        return _csr(f"below {LEAST_NONZEROS:,} nonzeros the format makes no difference")
    seen = features(matrix)[None]
    inputs = seen if selector.reads == "features" else selector.describe(matrix)[None]
    (chances,) = selector.probabilities(inputs, usable_formats(seen))
    basis = f"{name}, trained on {selector.device}"
    return Selection(FORMATS[np.argmax(chances)], _by_format(chances), basis)


def _csr(reason: str) -> Selection:
    return Selection("csr", _by_format(np.array(FORMATS) == "csr"), reason)


def _by_format(chances: np.ndarray) -> dict[str, float]:
    return dict(zip(FORMATS, map(float, chances), strict=True))
