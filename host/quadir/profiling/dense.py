"""Rates of the two dense kernels on any device."""

from __future__ import annotations

import statistics
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadir import progress
from quadir.codecs.checks import as_weights, check_integer
from quadir.codecs.decoder import Decoder
from quadir.devices.base import Device, RunStats
from quadir.devices.numpy_device import NumpyDevice
from quadir.profiling.timing import measure
from quadir.reconstruction import RowTables
from quadir.scoring import ScoreTables, checked_codes, fitted_form

if TYPE_CHECKING:
    from quadir.devices.opencl.device import OpenCLDevice

Report = dict[str, Any]

# Bytes in and out per timed call: enough for a steady rate, and no more.
_CALL_BYTES = {"cocotb": 64 << 10, "amaranth": 64 << 10, "verilator": 4 << 20, "numpy": 16 << 20}
_CALL_BYTES["serial"] = 16 << 10
_CPU_CALL_BYTES = 96 << 20
_BUS_CALL_BYTES = 1 << 30
MAX_CALL_BYTES = 8 << 30
# The golden model is slow, so it checks this many bytes, which then repeat.
_DISTINCT_BYTES = 8 << 20


def profile_weighted_sum(
    device: Device,
    codec: Decoder,
    codes: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    rows: int | None = None,
    repeats: int = 5,
    compare: bool = True,
) -> Report:
    """Time `device.weighted_sum`, by default with one vector of random weights.

    The codes are cut or repeated to `rows` rows, by default a number that suits the device. Every
    timed result is checked against the golden model. With `compare`, an OpenCL device also gets a
    sweep of chunk sizes, its plain copy rate and its float32 weighted sum.
    """
    columns = fitted_form(codec).columns
    if weights is None:
        weights = np.random.default_rng(0).standard_normal(columns)
    vectors = as_weights(weights, columns)
    tables = ScoreTables.from_codec(codec, vectors)
    workload = _Workload(device, tables, codes, rows, repeats)
    report = {"kernel": "weighted_sum", "vectors": tables.width, "table_bits": tables.table_bits}
    return report | workload.report(codec, compare, vectors)


def profile_reconstruct(
    device: Device,
    codec: Decoder,
    codes: ArrayLike,
    *,
    rows: int | None = None,
    repeats: int = 5,
    compare: bool = True,
) -> Report:
    """Time `device.reconstruct`, as `profile_weighted_sum` does."""
    tables = RowTables.from_codec(codec)
    workload = _Workload(device, tables, codes, rows, repeats)
    report = {"kernel": "reconstruct", "rank": len(tables.basis), "word_bits": tables.word_bits}
    return report | workload.report(codec, compare)


class _Workload:
    """Codes of a size that suits the device, with the results that they must give."""

    def __init__(
        self,
        device: Device,
        tables: ScoreTables | RowTables,
        codes: ArrayLike,
        rows: int | None,
        repeats: int,
    ) -> None:
        self._device, self._tables, self._repeats = device, tables, repeats
        self._opencl = _as_opencl(device)
        on_bus = self._opencl is not None and not self._opencl.runtime.is_cpu
        row_traffic = tables.row_bytes + 8 * tables.width
        if rows is None:
            usual = _BUS_CALL_BYTES if on_bus else _CPU_CALL_BYTES
            rows = max(1, _CALL_BYTES.get(device.name.partition(":")[0], usual) // row_traffic)
        check_integer("rows", rows, 1, MAX_CALL_BYTES // row_traffic)
        distinct = min(rows, max(1, _DISTINCT_BYTES // row_traffic))
        self._distinct = checked_codes(codes, tables.row_bytes)[:distinct]
        self._expected = NumpyDevice().apply(tables, self._distinct)
        self._codes = np.resize(self._distinct, (rows, tables.row_bytes))

    def report(self, codec: Decoder, compare: bool, weights: NDArray | None = None) -> Report:
        rows, row_bytes = self._codes.shape
        report = {
            "device": self._device.name,
            "algorithm": codec.algorithm,
            "rows": rows,
            "bytes_per_row": row_bytes,
        }
        with progress.bar("profiling") as self._bar:
            report |= self._timed(self._codes)
            report["timeline"] = self._device.last_run.stages.timeline()
            if compare and self._opencl is not None:
                report |= self._yardsticks(self._opencl, codec, weights, report)
        return report

    def _timed(self, codes: NDArray[np.uint8], out: NDArray | None = None) -> Report:
        runs: list[RunStats] = []

        def check(results: NDArray[np.float64]) -> int:
            runs.append(self._device.last_run)
            self._bar.update()
            period = len(self._expected)
            parts = (results[start : start + period] for start in range(0, len(results), period))
            wrong = sum(np.count_nonzero(part != self._expected[: len(part)]) for part in parts)
            # The next call may get the same memory, and must not pass on these results.
            results.fill(np.nan)
            return int(wrong)

        call = partial(self._device.apply, self._tables, codes, out)
        timing = measure(call, self._repeats, check)
        last = runs[-1]
        report = timing.report(rows=len(codes), bytes=codes.nbytes, result_bytes=last.bytes_out)
        report["stage_seconds"] = {
            stage: statistics.median(run.stages[stage] for run in runs) for stage in last.stages
        }
        if last.stream_cycles is not None:
            report["simulation"] = {
                "cycles": last.stream_cycles,
                "table_cycles": last.table_cycles,
                "rows_per_cycle": len(codes) / last.stream_cycles,
            }
        return report

    def _yardsticks(
        self, device: OpenCLDevice, codec: Decoder, weights: NDArray | None, plain: Report
    ) -> Report:
        from quadir.profiling import opencl

        report: Report = {"chunk_bytes": device.chunk_bytes, "staged": device.staged}
        codes, out, best = self._codes, None, plain
        shape = (len(codes), self._tables.width)
        if device.staged:
            codes = device.page_locked(codes)
            out = device.page_locked(np.broadcast_to(np.nan, shape))
            best = report["page_locked"] = self._timed(codes, out)
        report["chunk_sweep"] = opencl.chunk_sweep(device, partial(self._timed, codes, out))
        # The busier direction is the one that a link would limit.
        size = max(codes.nbytes, 8 * shape[0] * shape[1])
        copy = report["copy"] = opencl.copy_rate(device, size, self._repeats, size > codes.nbytes)
        report["share_of_copy_rate"] = size / best["seconds"]["median"] / copy["bytes_per_second"]
        checked = [plain, report.get("page_locked"), *report["chunk_sweep"]]
        if weights is not None:
            count = max(1, size // (4 * sum(weights.shape)))
            data = codec.decode(self._distinct[: min(count, 1024)])
            raw = report["float32"] = opencl.float32_rate(
                device, data, weights, count, self._repeats
            )
            report["speedup_over_float32"] = best["rows_per_second"] / raw["rows_per_second"]
            checked.append(raw)
        report["mismatches"] = sum(part["mismatches"] for part in checked if part)
        return report


def _as_opencl(device: Any) -> OpenCLDevice | None:
    # Asked by name, so that other devices need not load PyOpenCL.
    return device if device.name.startswith("opencl") else None
