"""The weighted-sum kernel's exact clock counts, for a host that never pauses."""

from functools import lru_cache

import numpy as np

from quadir_hw.lookup.cycles import FINISH_DELAY, empty_run_cycles, group_clocks
from quadir_hw.lookup.packets import packet_rows
from quadir_hw.timing import request_cycles
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.params import WeightedSumParams


@lru_cache(maxsize=16)
def run_cycles(params: WeightedSumParams, rows: int) -> int:
    """Clocks that one `RUN` of `rows` takes, first beat in to last beat out."""
    if not rows:
        return empty_run_cycles(params)
    offered = group_clocks(params, rows)
    gearbox = params.output_gearbox
    ends = np.arange(1, offered.size + 1) * gearbox.in_size
    return request_cycles(params, gearbox.flushed(offered, ends, flush_delay=FINISH_DELAY))


def job_cycles(params: WeightedSumParams, job: WeightedSumJob) -> int:
    """Clocks that all of a job's `RUN`s take. `lookup.cycles.load_cycles` gives its `LOAD`."""
    packets = packet_rows(params, job.rows, params.result_bytes)
    return sum(run_cycles(params, rows.stop - rows.start) for rows in packets)
