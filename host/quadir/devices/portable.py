"""A device's work on one block of codes, in a form that can travel to a Dask worker."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from quadir.devices import open_device
from quadir.reconstruction import RowTables
from quadir.scoring import ScoreTables


@dataclass(frozen=True)
class BlockWorker:
    """Codes in, scores or rows out, on the device of this name wherever it is called."""

    device: str
    tables: ScoreTables | RowTables

    def __call__(self, codes: NDArray[np.uint8]) -> NDArray[np.float64]:
        if len(codes) == 0:
            return np.empty((0, self.tables.width))
        # Programs and builds are cached, so opening is cheap, and threads then share nothing.
        with open_device(self.device) as device:
            return device.apply(self.tables, codes)
