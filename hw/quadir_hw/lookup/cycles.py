"""Exact clock counts of the lookup front end. `quadir_hw.timing` says how clocks are numbered."""

import numpy as np

from quadir_hw.lookup.params import LookupParams
from quadir_hw.packet import ceil_div, padded_bytes
from quadir_hw.timing import (
    QUEUE_LATENCY,
    Clocks,
    GearboxTiming,
    first_payload_clock,
    request_cycles,
)

FINISH_DELAY = 3


def load_cycles(params: LookupParams) -> int:
    """Clocks that a `LOAD` request takes, first beat in to last beat out."""
    beats = params.load_bytes // params.port_bytes
    return request_cycles(params, first_payload_clock(params) + beats)


def empty_run_cycles(params: LookupParams) -> int:
    """Clocks that a `RUN` with no rows takes."""
    return request_cycles(params, first_payload_clock(params) + 1)


def group_clocks(params: LookupParams, rows: int) -> Clocks:
    """When each group's sums are first offered to the rest of the kernel."""
    shape = params.lookup
    slices = ceil_div(rows, shape.rows) * shape.steps
    beats = np.arange(padded_bytes(rows * params.row_bytes) // params.port_bytes)
    offered = first_payload_clock(params) + beats
    gearbox = GearboxTiming(params.port_bytes, shape.step_bytes)
    ends = (beats + 1) * params.port_bytes
    taken = gearbox.outputs(offered, ends)[:slices]
    if taken.size < slices:
        taken = np.append(taken, gearbox.flushed(offered, ends, flush_delay=1) - 1)
    return taken[shape.steps - 1 :: shape.steps] + shape.latency + QUEUE_LATENCY
