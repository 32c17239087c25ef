"""A sparse matrix that stays in card memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from quadir.devices.spmv import GatewareMatrix
from quadir_hw.link import Request
from quadir_hw.spmv.job import IntegerMatrix

if TYPE_CHECKING:
    from quadir.devices.fpga.device import FpgaDevice


class CardMatrix(GatewareMatrix):
    """After the first product, each writes only x into the request that is on the card."""

    device: FpgaDevice

    def __init__(self, device: FpgaDevice, matrix: IntegerMatrix, format: str) -> None:
        super().__init__(device, matrix, format)
        # The packed matrix is a private copy that never changes, so it needs no digest.
        self._key = object()

    def _request(self, x: NDArray[np.int32]) -> Request:
        memory, call = self.device.memory, self.device.last_run
        if home := memory.find(self._key, call):
            return home.again(self.packed.vector_pieces(x))
        return memory.keep(self._key, self.packed.request(x), call)
