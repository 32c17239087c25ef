"""What every kind of selector offers, and its file."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir import archive
from quadir.selection.features import usable_formats
from quadir.selection.labels import Labels
from quadir_hw.spmv.job import FORMATS

FORMAT = "quadir-format-selector"
VERSION = 1
SUFFIX = ".selector"
# A file can name only these, so loading one never imports anything else.
KINDS = {"features": "network.FeatureNetwork", "cnn": "cnn.Cnn", "tree": "tree.Tree"}
EVOLVEMENTS = ("continuous", "top")
_CNN_LIBRARIES = ("jax", "equinox", "optax")

Arrays = dict[str, NDArray[Any]]


class Selector(ABC):
    """`device` is the one whose times it learned. `reads` names its input among the labels."""

    kind: ClassVar[str]
    reads: ClassVar[str]

    def __init__(self, arrays: Arrays, device: str) -> None:
        self.arrays, self.device = arrays, device

    @staticmethod
    @abstractmethod
    def describe(matrix: sparse.csr_array) -> NDArray[Any]:
        """The selector's input for a canonical matrix."""

    @classmethod
    @abstractmethod
    def fit(cls, labels: Labels, device: str, seed: int = 0) -> Self: ...

    def evolve(self, labels: Labels, device: str, how: str, seed: int = 0) -> Self:
        """A copy trained further: every layer if `how` is `continuous`, the last ones if `top`."""
        raise ValueError(f"a {self.kind} selector can only be trained from scratch")

    @abstractmethod
    def _chances(self, inputs: NDArray[Any]) -> NDArray[Any]: ...

    def probabilities(self, inputs: NDArray[Any], usable: NDArray[np.bool_]) -> NDArray[np.float64]:
        """For each row of inputs, each format's chance of being the fastest of those usable."""
        chances = np.asarray(self._chances(inputs), np.float64) * usable
        chances[:, FORMATS.index("csr")] += np.finfo(float).tiny  # if no other has a chance
        return chances / chances.sum(axis=1, keepdims=True)

    def picks(self, labels: Labels) -> NDArray[np.intp]:
        inputs = getattr(labels, self.reads)
        return self.probabilities(inputs, usable_formats(labels.features)).argmax(axis=1)

    def save(self, path: str | os.PathLike[str]) -> None:
        header = {"format": FORMAT, "version": VERSION, "kind": self.kind, "device": self.device}
        archive.write(path, header, self.arrays)


def is_installed(kind: str) -> bool:
    return kind != "cnn" or all(map(find_spec, _CNN_LIBRARIES))


def selector_class(kind: str) -> type[Selector]:
    if not is_installed(kind):
        raise RuntimeError("the CNN needs JAX: install Quadir's `cnn` extra")
    module, name = KINDS[kind].split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)


def load_selector(path: str | os.PathLike[str]) -> Selector:
    with archive.opened(path, {FORMAT: VERSION}, "selector") as (header, arrays):
        kind, device = header["kind"], header["device"]
        if kind not in KINDS:
            raise ValueError(f"its kind is {kind!r}, not one of {', '.join(KINDS)}")
    del arrays["header"]
    selector = selector_class(kind)(arrays, device)
    try:
        chances = selector._chances(selector.describe(sparse.eye_array(2, format="csr"))[None])
        if chances.shape != (1, len(FORMATS)) or not np.isfinite(chances).all():
            raise ValueError("it gives no probabilities")
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"the selector in {path} is damaged: {error}") from None
    return selector
