"""What every device offers: float calls, built on the integer jobs that each device runs."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadir.scoring import ScoreTables, checked_codes
from quadir_hw.weighted_sum.job import WeightedSumJob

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
    stages: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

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

    def weighted_sum(self, codec: Any, codes: ArrayLike, weights: ArrayLike) -> NDArray[np.float64]:
        """`codec.decode(codes) @ weights`, computed on the codes. Weights are (d,) or (d, k)."""
        with self.recording():
            scores = self.score(ScoreTables.from_codec(codec, weights), codes)
        return scores[:, 0] if np.ndim(weights) == 1 else scores

    def score(self, tables: ScoreTables, codes: ArrayLike) -> NDArray[np.float64]:
        """The (n, k) scores of tables that were made beforehand."""
        rows = checked_codes(codes, tables.row_bytes)
        with self.recording(len(rows)):
            return self._score(tables, rows)

    def score_blocks(self, tables: ScoreTables, codes: ArrayLike) -> Iterator[NDArray[np.float64]]:
        """The same scores, in order, a block of rows at a time, so that memory stays bounded."""
        rows = checked_codes(codes, tables.row_bytes)
        return self._blocks(partial(self.score, tables), rows, 8 * tables.vectors)

    def run_weighted_sum(self, job: WeightedSumJob) -> NDArray[np.int64]:
        """The (n, k) integer sums of a job."""
        with self.recording(len(job.codes)):
            return self._weighted_sum(job)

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

    def _score(self, tables: ScoreTables, codes: NDArray[np.uint8]) -> NDArray[np.float64]:
        scores = np.empty((len(codes), tables.vectors))
        for block in row_blocks(codes, 8 * tables.vectors):
            tables.scores(self._weighted_sum(tables.job(codes[block])), out=scores[block])
        return scores

    def _blocks(
        self, call: Callable[[NDArray], NDArray], codes: NDArray[np.uint8], result_bytes: int
    ) -> Iterator[NDArray]:
        run = RunStats()
        for block in row_blocks(codes, result_bytes):
            with self.recording(resume=run):
                result = call(codes[block])
            yield result


def row_blocks(codes: NDArray[np.uint8], result_bytes: int) -> Iterator[slice]:
    """Runs of rows within `BLOCK_BYTES`, given the bytes of one row's result."""
    step = max(1, BLOCK_BYTES // max(codes.shape[1], result_bytes))
    return (slice(start, start + step) for start in range(0, len(codes), step))
