"""What every device offers: float calls, built on the integer jobs that each device runs."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadir.codecs.decoder import Decoder
from quadir.devices.portable import BlockWorker
from quadir.devices.stages import Stages
from quadir.distributed import is_dask_array, map_rows
from quadir.reconstruction import RowTables
from quadir.scoring import ScaledTables, ScoreTables, checked_codes
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.weighted_sum.job import WeightedSumJob

if TYPE_CHECKING:
    from scipy import sparse

    from quadir.devices.loaded import LoadedMatrix
    from quadir.sparse.linear_operator import SpmvOperator
    from quadir_hw.spmv.job import IntegerMatrix

# The most that one block of codes, or of its results, may take.
BLOCK_BYTES = 64 << 20


@dataclass
class RunStats:
    """What one call cost.

    `bytes_in` and `bytes_out` went to and came from the device. On gateware, `cycles` runs from the
    first beat in to the last beat out, of which `table_cycles` passed in loading tables, and
    `passes` counts the integer jobs that the call was split into. On OpenCL, `stages` has the
    seconds of upload, kernel, download and staging, which overlap.
    """

    rows: int = 0
    seconds: float = 0.0
    bytes_in: int = 0
    bytes_out: int = 0
    passes: int = 0
    cycles: int | None = None
    table_cycles: int | None = None
    stages: Stages = field(default_factory=Stages)

    @property
    def stream_cycles(self) -> int | None:
        """Cycles with table loading apart."""
        return None if self.cycles is None else self.cycles - (self.table_cycles or 0)


class Device(ABC):
    """Runs integer jobs. Every device returns the same bits; calls from threads take turns."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.last_run = RunStats()
        self._turn = threading.RLock()
        self._recording = False
        self._closed = False

    def weighted_sum(
        self, codec: Decoder, codes: ArrayLike, weights: ArrayLike
    ) -> NDArray[np.float64]:
        """`codec.decode(codes) @ weights`, computed on the codes. Weights are (d,) or (d, k)."""
        with self.recording():
            scores = self.score(ScoreTables.from_codec(codec, weights), codes)
        return scores[:, 0] if np.ndim(weights) == 1 else scores

    def score(
        self, tables: ScoreTables, codes: ArrayLike, out: NDArray | None = None
    ) -> NDArray[np.float64]:
        """The (n, k) scores of tables that were made beforehand. A Dask array gives a lazy one."""
        return self._apply(self._score, tables, codes, out)

    def score_blocks(self, tables: ScoreTables, codes: ArrayLike) -> Iterator[NDArray[np.float64]]:
        """The same scores, in order, a block of rows at a time, so that memory stays bounded."""
        return self._blocks(self.score, tables, codes)

    def spmv(self, A: Any, format: str = "auto", tol: float = 1e-6) -> SpmvOperator:
        """A sparse matrix as a `LinearOperator` whose products run here, within `tol`."""
        from quadir.sparse.linear_operator import SpmvOperator

        with self.recording():
            return SpmvOperator(self, A, format, tol)

    def suggested_format(self, matrix: sparse.csr_array) -> str:
        """What `auto` means for a canonical matrix; `auto` again leaves it to `load_matrix`."""
        return "auto"

    @abstractmethod
    def load_matrix(self, matrix: IntegerMatrix, format: str = "auto") -> LoadedMatrix:
        """An integer matrix, made ready for many products."""

    def run_weighted_sum(self, job: WeightedSumJob) -> NDArray[np.int64]:
        """The (n, k) integer sums of a job."""
        with self.recording(len(job.codes)):
            return self._weighted_sum(job)

    def reconstruct(self, codec: Decoder, codes: ArrayLike) -> NDArray[np.float64]:
        """`codec.decode(codes)`, in the kernel's fixed point."""
        with self.recording():
            return self.decode(RowTables.from_codec(codec), codes)

    def apply(
        self, tables: ScoreTables | RowTables, codes: ArrayLike, out: NDArray | None = None
    ) -> NDArray[np.float64]:
        """`decode` or `score`, whichever the tables are for."""
        if isinstance(tables, RowTables):
            return self.decode(tables, codes, out)
        return self.score(tables, codes, out)

    def decode(
        self, tables: RowTables, codes: ArrayLike, out: NDArray | None = None
    ) -> NDArray[np.float64]:
        """The (n, d) rows of tables that were made beforehand. A Dask array gives a lazy one."""
        return self._apply(self._decode, tables, codes, out)

    def decode_blocks(self, tables: RowTables, codes: ArrayLike) -> Iterator[NDArray[np.float64]]:
        """The same rows, in order, a block at a time."""
        return self._blocks(self.decode, tables, codes)

    def run_reconstruct(self, job: ReconstructJob) -> NDArray[np.int32]:
        """The (n, d) integer rows of a job."""
        with self.recording(len(job.codes)):
            return self._reconstruct(job)

    @contextmanager
    def recording(self, rows: int = 0, resume: RunStats | None = None) -> Iterator[RunStats]:
        """Make what happens inside one `last_run`. Nested uses add to the outermost."""
        with self._turn:
            if self._closed:
                raise ValueError(f"the {self.name} device is closed")
            if self._recording:
                self.last_run.rows += rows
                yield self.last_run
                return
            run = self.last_run = resume or RunStats()
            run.rows += rows
            self._recording = True
            start = time.perf_counter()
            try:
                yield run
            finally:
                run.seconds += time.perf_counter() - start
                self._recording = False

    def close(self) -> None:
        """Release what the device holds. Safe to call twice."""
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<quadir device {self.name}>"

    @abstractmethod
    def _weighted_sum(self, job: WeightedSumJob) -> NDArray[np.int64]:
        """Run the job, and add its traffic to `last_run`."""

    @abstractmethod
    def _reconstruct(self, job: ReconstructJob) -> NDArray[np.int32]:
        """Run the job, and add its traffic to `last_run`."""

    def _score(self, tables: ScoreTables, codes: NDArray[np.uint8], out: NDArray) -> None:
        _fill(tables, codes, out, lambda block: self._weighted_sum(tables.job(block)))

    def _decode(self, tables: RowTables, codes: NDArray[np.uint8], out: NDArray) -> None:
        _fill(tables, codes, out, lambda block: self._reconstruct(tables.job(block)))

    def _apply(
        self, fill: Callable, tables: ScoreTables | RowTables, codes: Any, out: NDArray | None
    ) -> NDArray[np.float64]:
        if is_dask_array(codes) and out is None:
            # One stand-in row shows a wrong type or width now, and not later on a worker.
            checked_codes(np.zeros((1, *codes.shape[1:]), codes.dtype), tables.row_bytes)
            return map_rows(BlockWorker(self.name, tables), codes, (tables.width,), np.float64)
        rows = checked_codes(codes, tables.row_bytes)
        shape = (len(rows), tables.width)
        if out is None:
            out = np.empty(shape)
        elif (out.shape, out.dtype) != (shape, np.float64) or not out.flags.carray:
            raise ValueError(
                f"out must be a writable, contiguous float64 array of shape {shape}, "
                f"got {out.dtype} of shape {out.shape}"
            )
        with self.recording(len(rows)):
            fill(tables, rows, out)
        if np.ma.is_masked(codes):
            out[codes.mask[:, 0]] = np.nan
        return out

    def _blocks(self, call: Callable, tables: ScaledTables, codes: Any) -> Iterator[NDArray]:
        run = RunStats()
        for block in _row_blocks(checked_codes(codes, tables.row_bytes), 8 * tables.width):
            with self.recording(resume=run):
                result = call(tables, codes[block])
            yield result


def _fill(
    tables: ScaledTables, codes: NDArray, out: NDArray, integers: Callable[[NDArray], NDArray]
) -> None:
    for block in _row_blocks(codes, 8 * tables.width):
        tables.scores(integers(codes[block]), out=out[block])


def _row_blocks(codes: NDArray[np.uint8], result_bytes: int) -> Iterator[slice]:
    """Runs of rows within `BLOCK_BYTES`, given the bytes of one row's result."""
    step = max(1, BLOCK_BYTES // max(codes.shape[1], result_bytes))
    return (slice(start, start + step) for start in range(0, len(codes), step))
