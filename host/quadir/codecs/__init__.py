"""Codecs: rows of floats to a few bytes each, in a form that the kernels compute on."""

from importlib import import_module
from typing import Any

_MODULES = {"Quadir": "windowed", "FixedPointQuadir": "fixed_point"}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    # Decoding and scoring import this package, and need neither scikit-learn nor Numba.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
