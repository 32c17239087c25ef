"""Jobs on a PCIe card, with codes and matrices kept in its memory from call to call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from quadir.devices.fpga.link import CardLink
from quadir.devices.fpga.memory import CardMemory
from quadir.devices.gateware import GatewareDevice
from quadir_hw.link import Reply, Request
from quadir_hw.packet import BLOCK_BYTES

if TYPE_CHECKING:
    from quadir.devices.loaded import LoadedMatrix
    from quadir_hw.spmv.job import IntegerMatrix


class FpgaDevice(GatewareDevice):
    """`fpga:FILE`. Opening it loads the card and asks what it holds. The options are `CardLink`'s.

    Codes are known by their content, so an array that has changed is always sent again.
    `last_run.bytes_in` counts only what crossed the link.
    """

    _link: CardLink

    def __init__(self, name: str, **options: Any) -> None:
        # Absolute, since the link is opened again after a failure, and by Dask's workers.
        path = Path(name.partition(":")[2]).expanduser().absolute()
        super().__init__(f"fpga:{path}", lambda _: CardLink(path, **options))
        self.adopt(CardLink(path, **options))

    @property
    def memory(self) -> CardMemory:
        return self._link.memory

    def exchange(self, requests: Iterable[Request], table_requests: int = 0) -> Iterator[Reply]:
        self._link.stages = self.last_run.stages
        return super().exchange(requests, table_requests)

    def load_matrix(self, matrix: IntegerMatrix, format: str = "auto") -> LoadedMatrix:
        from quadir.devices.fpga.spmv import CardMatrix

        return CardMatrix(self, matrix, format)

    def frame_rows(
        self, command: int, codes: NDArray, *, arguments: Sequence[int], result_bytes: int
    ) -> Request:
        frame = partial(super().frame_rows, command, arguments=arguments, result_bytes=result_bytes)
        if not self.memory.capacity:
            return frame(codes)
        header = (command, codes.nbytes, tuple(arguments), result_bytes)
        codes = np.ascontiguousarray(codes)
        if home := self.memory.find((header, xxh3_128_digest(codes.data)), self.last_run):
            return home.again()
        request = frame(codes)
        # The copy is named, not the array, which another thread or process may be changing.
        digest = xxh3_128_digest(request.data[BLOCK_BYTES:][: codes.nbytes].data)
        return self.memory.keep((header, digest), request, self.last_run)
