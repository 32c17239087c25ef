"""The weighted-sum kernel, with one set of tables in device memory."""

from __future__ import annotations

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from quadir.devices.opencl.runtime import Runtime

_MAX_LANES = 16
_CPU_RUN = 2048
_MOST_PERMUTED_BYTES = 256


class WeightedSumKernel:
    """Writes int64 sums or, given `scaling = (scale, offset)`, float64 scores."""

    def __init__(
        self, runtime: Runtime, tables: NDArray[np.int32], scaling: tuple[NDArray, ...] = ()
    ) -> None:
        self.width = len(tables)
        self.dtype = np.float64 if scaling else np.int64
        lanes = min(_MAX_LANES, 1 << (self.width - 1).bit_length())
        entries = byte_tables(tables, lanes)
        tile, span = _tile_and_span(entries.shape[1], lanes)
        permuted = runtime.permutes_bytes and lanes == 1 and entries.dtype == np.int32
        permuted &= entries.shape[1] <= _MOST_PERMUTED_BYTES
        planes = [_byte_planes(entries[0, :, :, 0])] if permuted else []
        self._runtime = runtime
        self._groups = len(entries)
        self._run = _CPU_RUN if runtime.is_cpu else 1
        self._kernel = runtime.kernel(
            __package__,
            "permutes.cl weighted_sum.cl",
            "weighted_sum",
            ROW_BYTES=entries.shape[1],
            SUM="int" if entries.dtype == np.int32 else "long",
            LANES=lanes,
            RUN=self._run,
            TILE=min(self._run, tile),
            SPAN=span,
            PLANES=planes[0].shape[1] if permuted else 0,
            SCALED=int(bool(scaling)),
        )
        constants = [entries, *planes, *(np.resize(part, self._groups * lanes) for part in scaling)]
        self._constants = [runtime.constant(array) for array in constants]

    def launch(
        self, rows: int, queue: cl.CommandQueue, codes: cl.Buffer, results: cl.Buffer
    ) -> list[cl.Event]:
        sizes = self._runtime.grid(-(-rows // self._run), self._groups)
        counts = np.uint32(rows), np.uint32(self.width)
        return [self._kernel(queue, *sizes, codes, results, *counts, *self._constants)]


def _tile_and_span(row_bytes: int, lanes: int) -> tuple[int, int]:
    """Rows and bytes to take together. The larger the tables, the more rows must share a span."""
    if lanes > 1:
        return 1024, 8
    return (16 if row_bytes <= 32 else 256), 32


def _byte_planes(entries: NDArray[np.int32]) -> NDArray[np.uint8]:
    """(row bytes, 256) signed entries as (row bytes, 3 or 4, 256) bytes in offset binary."""
    count = 3 if entries.min() >= -(1 << 23) and entries.max() < 1 << 23 else 4
    unsigned = entries.astype("<u4", order="C") + np.uint32(1 << (8 * count - 1))
    return unsigned.view(np.uint8).reshape(-1, 256, 4)[:, :, :count].transpose(0, 2, 1)


def byte_tables(tables: NDArray[np.int32], lanes: int) -> NDArray[np.signedinteger]:
    """Tables as (groups, row bytes, 256, lanes), in 32 bits if no sum can overflow them.

    Two 4-bit windows merge into one table for their byte, which halves the lookups.
    """
    vectors, windows, levels = tables.shape
    peaks = np.maximum(tables.max(axis=2), -tables.min(axis=2).astype(np.int64))
    dtype = np.int32 if peaks.sum(axis=1).max() < 2**31 else np.int64
    padded: NDArray = np.zeros((-(-vectors // lanes) * lanes, windows, levels), dtype)
    padded[:vectors] = tables
    if levels == 16:
        padded = padded[:, 1::2, :, None] + padded[:, 0::2, None, :]
    return padded.reshape(len(padded) // lanes, lanes, -1, 256).transpose(0, 2, 3, 1)
