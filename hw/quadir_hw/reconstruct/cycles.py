"""The reconstruction kernel's exact clock counts, for a host that never pauses."""

from functools import lru_cache

import numpy as np

from quadir_hw.lookup.cycles import FINISH_DELAY, empty_run_cycles, group_clocks
from quadir_hw.lookup.packets import packet_rows
from quadir_hw.packet import WORD_BYTES, ceil_div
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.timing import QUEUE_LATENCY, in_turn, request_cycles


@lru_cache(maxsize=16)
def run_cycles(params: ReconstructParams, rows: int, rank: int, columns: int) -> int:
    """Clocks that one `RUN` of `rows` takes, first beat in to last beat out."""
    if not rows:
        return empty_run_cycles(params) + 1
    lanes, depth, group = params.fold
    columns = params.sent_columns(columns)
    column_ends = np.minimum(np.arange(lanes, columns + lanes, lanes), columns)
    last_steps = np.arange(1, column_ends.size + 1) * ceil_div(rank, depth) - 1
    starts = in_turn(group_clocks(params, rows), params.fold.steps(rank, columns))
    offered = np.add.outer(starts, last_steps).ravel() + params.array_latency + QUEUE_LATENCY
    ends = np.add.outer(np.arange(starts.size) * columns, column_ends).ravel() * group
    done = params.output_gearbox.flushed(offered, ends, flush_delay=FINISH_DELAY)
    return request_cycles(params, done)


def job_cycles(params: ReconstructParams, job: ReconstructJob) -> int:
    """Clocks that all of a job's `RUN`s take. `lookup.cycles.load_cycles` gives its `LOAD`."""
    return sum(
        run_cycles(params, rows.stop - rows.start, job.rank, job.columns)
        for rows in packet_rows(params, job.rows, params.sent_columns(job.columns) * WORD_BYTES)
    )
