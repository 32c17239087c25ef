"""The `numpy` device: the golden models."""

import numpy as np
from numpy.typing import NDArray

from quadir.devices.base import Device
from quadir.devices.loaded import LoadedMatrix
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.weighted_sum import weighted_sum


class NumpyDevice(Device):
    """Needs no tool, and defines the bits that every other device must return."""

    def __init__(self) -> None:
        super().__init__("numpy")

    def load_matrix(self, matrix: IntegerMatrix, format: str = "auto") -> LoadedMatrix:
        from quadir.devices.spmv import GoldenMatrix

        return GoldenMatrix(self, matrix, format)

    def _weighted_sum(self, job: WeightedSumJob) -> NDArray[np.int64]:
        return self._counted(job.codes, weighted_sum(job))

    def _reconstruct(self, job: ReconstructJob) -> NDArray[np.int32]:
        return self._counted(job.codes, reconstruct(job))

    def _counted(self, codes: NDArray[np.uint8], result: NDArray) -> NDArray:
        self.last_run.bytes_in += codes.nbytes
        self.last_run.bytes_out += result.nbytes
        self.last_run.passes += 1
        return result
