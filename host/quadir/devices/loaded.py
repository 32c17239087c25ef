"""An integer matrix that a device is ready to multiply, again and again."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from quadir_hw.spmv.job import FORMATS, IntegerMatrix

if TYPE_CHECKING:
    from quadir.devices.base import Device

PADDED_FORMATS = ("dia", "ell")

Scaled = Callable[[NDArray[np.int32], float], NDArray[np.float64]]


class LoadedMatrix(ABC):
    """Each device makes one with `load_matrix`."""

    def __init__(self, device: Device, matrix: IntegerMatrix, format: str) -> None:
        if format not in ("auto", *FORMATS):
            raise ValueError(f"format must be auto, {', '.join(FORMATS)}; got {format!r}")
        self.device, self.shape = device, matrix.shape

    @property
    @abstractmethod
    def format(self) -> str:
        """The format in use, never `auto`."""

    @property
    @abstractmethod
    def stream_bytes(self) -> int:
        """All that is sent for the matrix."""

    def multiply(self, x: NDArray[np.int32]) -> NDArray[np.int64]:
        """The exact sums."""
        if x.dtype != np.int32 or x.shape != self.shape[1:]:
            raise ValueError(f"x must be {self.shape[1]} int32 values, got {x.shape} of {x.dtype}")
        with self.device.recording():
            return self._multiply(x)

    def scaled(self, scales: NDArray[np.float64]) -> Scaled:
        """A function of x and a step, which gives `(sums * scales) * step` in float64.

        Call it within the device's `recording`.
        """

        def product(x: NDArray[np.int32], step: float) -> NDArray[np.float64]:
            y = self.multiply(x) * scales
            y *= step
            return y

        return product

    @abstractmethod
    def _multiply(self, x: NDArray[np.int32]) -> NDArray[np.int64]:
        """Run the product, and add its traffic to the device's `last_run`."""

    def _count(self, x: NDArray, y: NDArray) -> None:
        run = self.device.last_run
        run.bytes_in += x.nbytes
        run.bytes_out += y.nbytes
        run.passes += 1
