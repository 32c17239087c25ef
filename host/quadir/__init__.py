"""Compress rows and sparse matrices, and compute on the compressed stream.

The public names load on first use, so that importing the package is quick.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Quadir": "codecs",
    "FixedPointQuadir": "codecs",
    "LevelQuantizer": "codecs.levels",
    "LookupClassifier": "models.lookup",
    "LookupRegressor": "models.lookup",
    "predict": "models.linear",
    "decision_function": "models.linear",
    "linear_weights": "models.linear",
    "load": "models.storage",
    "open_device": "devices",
    "read_rows": "readers",
    "read_vectors": "readers",
    "read_codes": "codes_file",
    "encode_to_file": "encoding",
    "read_sparse": "sparse.readers",
    "select_format": "selection",
    "solve": "sparse.solver",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'quadir' has no attribute {name!r}")
    return getattr(import_module(f"quadir.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
