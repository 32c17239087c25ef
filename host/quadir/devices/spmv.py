"""Sparse matrices on the `numpy` device and on gateware."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from quadir.devices.loaded import PADDED_FORMATS, LoadedMatrix
from quadir_hw.link import Request
from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.spmv.packets import Cost, estimate, pack
from quadir_hw.spmv.params import SpmvParams
from quadir_sim.golden.spmv import spmv

if TYPE_CHECKING:
    from quadir.devices.base import Device
    from quadir.devices.gateware import GatewareDevice


class GoldenMatrix(LoadedMatrix):
    """Multiplies by the golden model. Its format and bytes are those of the default gateware."""

    def __init__(self, device: Device, matrix: IntegerMatrix, format: str) -> None:
        super().__init__(device, matrix, format)
        self._matrix, self._asked_format = matrix, format
        if format in PADDED_FORMATS:
            self._cost = estimate(SpmvParams(), matrix, format)

    @property
    def format(self) -> str:
        return self._cost.format

    @property
    def stream_bytes(self) -> int:
        return self._cost.stream_bytes

    @cached_property
    def _cost(self) -> Cost:
        return estimate(SpmvParams(), self._matrix, self._asked_format)

    def _multiply(self, x: NDArray[np.int32]) -> NDArray[np.int64]:
        y = spmv(self._matrix, x)
        self._count(x, y)
        return y


class GatewareMatrix(LoadedMatrix):
    """Packed once for the unit that the device holds, and streamed with each x."""

    device: GatewareDevice

    def __init__(self, device: GatewareDevice, matrix: IntegerMatrix, format: str) -> None:
        super().__init__(device, matrix, format)
        self._suited = SpmvParams(port_bits=device.port_bits)
        self.packed = pack(device.kernel_for(self._suited), matrix, format)

    @property
    def format(self) -> str:
        return self.packed.format

    @property
    def stream_bytes(self) -> int:
        return self.packed.stream_bytes

    def _multiply(self, x: NDArray[np.int32]) -> NDArray[np.int64]:
        self.device.kernel_for(self._suited)
        (reply,) = self.device.exchange([self._request(x)])
        return self.packed.unpack(reply)

    def _request(self, x: NDArray[np.int32]) -> Request:
        return self.packed.request(x)
