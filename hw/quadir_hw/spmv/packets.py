"""Packs a matrix once, then makes a request for each x and reads y from its reply."""

import numpy as np
from numpy.typing import NDArray

from quadir_hw.link import Reply, Request
from quadir_hw.packet import (
    BLOCK_BYTES,
    Command,
    make_reply,
    make_request,
    read_results,
)
from quadir_hw.spmv.choice import Cost, choose
from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.plan import Plan


class PackedMatrix:
    """A request with a gap for x, and in `rows` the row to which each sum of its reply belongs."""

    def __init__(self, params: SpmvParams, shape: tuple[int, int], plan: Plan, cost: Cost) -> None:
        self.params, self.shape = params, shape
        self.format, self.stream_bytes, self.cycles = cost
        self._vector_loads = plan.vector_loads
        self.rows = plan.rows_of_sums()
        self._result_bytes = 8 * (len(self.rows) + _closing_zeros(params, len(self.rows)))
        self._blank = make_request(Command.RUN, plan.body(), result_bytes=self._result_bytes)

    def request(self, x: NDArray[np.int32]) -> Request:
        # A copy, so that a link may hold several requests at once.
        data = self._blank.data.copy()
        for offset, entries in self.vector_pieces(x):
            data[offset:][: entries.nbytes] = entries.view(np.uint8)
        return self._blank._replace(data=data)

    def vector_pieces(self, x: NDArray[np.int32]) -> list[tuple[int, NDArray[np.int32]]]:
        """All of a request that depends on x: runs of entries, each with its offset in bytes."""
        _check_vector(x, self.shape[1])
        word_bytes = self.params.word_bits // 8
        return [(BLOCK_BYTES + at * word_bytes, x[sources]) for at, sources in self._vector_loads]

    def unpack(self, reply: Reply) -> NDArray[np.int64]:
        sums = read_results(self.params, reply, self._result_bytes).view(np.int64)
        y = np.zeros(self.shape[0], np.int64)
        np.add.at(y, self.rows, sums[: len(self.rows)])
        return y


def pack(params: SpmvParams, matrix: IntegerMatrix, format: str = "auto") -> PackedMatrix:
    """Raises `PaddingError` if the format would pad too much. `"auto"` takes the quickest."""
    return PackedMatrix(params, matrix.shape, *choose(params, matrix, format))


def estimate(params: SpmvParams, matrix: IntegerMatrix, format: str = "auto") -> Cost:
    """The exact cost of what `pack` would make, without making it."""
    return choose(params, matrix, format).cost


def expected_reply(
    params: SpmvParams, matrix: IntegerMatrix, format: str, x: NDArray[np.int32]
) -> NDArray[np.uint8]:
    """The packet with which the unit answers `pack(params, matrix, format).request(x)`."""
    _check_vector(x, matrix.shape[1])
    sums = choose(params, matrix, format).plan.sums(x)
    return make_reply(params, np.pad(sums, (0, _closing_zeros(params, len(sums)))))


def _check_vector(x: NDArray[np.int32], length: int) -> None:
    if x.dtype != np.int32 or x.shape != (length,):
        raise ValueError(f"x must be int32 with shape ({length},), got {x.dtype} with {x.shape}")


def _closing_zeros(params: SpmvParams, sums: int) -> int:
    """The unit ends every reply by completing a line, even one that it had not begun."""
    return params.lanes - sums % params.lanes
