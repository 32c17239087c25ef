"""Weighted-sum jobs as request packets, and reply packets as sums."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from quadir_hw.link import Reply, Request
from quadir_hw.lookup.packets import Framer, read_rows, run_requests, table_image, write_rows
from quadir_hw.packet import Command, make_request
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.params import WeightedSumParams


def pack(
    params: WeightedSumParams, job: WeightedSumJob, frame: Framer = make_request
) -> Iterator[Request]:
    """One `LOAD`, then `RUN`s that read the codes only as they are needed."""
    params.require_fit(job)
    yield make_request(Command.LOAD, table_image(params, job))
    yield from run_requests(params, job, frame, params.result_bytes)


def unpack(
    params: WeightedSumParams, job: WeightedSumJob, replies: Iterable[Reply]
) -> NDArray[np.int64]:
    """The job's sums, from the replies to all of `pack`'s requests."""
    return read_rows(params, replies, _row(params), np.empty((job.rows, job.vectors), np.int64))


def expected_replies(
    params: WeightedSumParams, job: WeightedSumJob, sums: NDArray[np.int64]
) -> Iterator[NDArray[np.uint8]]:
    """Byte for byte, what the design answers to `pack`'s requests if the job gives `sums`."""
    params.require_fit(job)
    return write_rows(params, sums, _row(params))


def _row(params: WeightedSumParams) -> np.dtype:
    return np.dtype((f"<i{params.sum_bytes}", (params.vectors,)))
