"""Reconstruction jobs as request packets, and reply packets as rows."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from quadir_hw.link import Reply, Request
from quadir_hw.lookup.packets import (
    Framer,
    memory_image,
    read_rows,
    run_requests,
    table_image,
    write_rows,
    zero_padded,
)
from quadir_hw.packet import Command, ceil_div, make_request
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.reconstruct.params import ReconstructParams


def pack(
    params: ReconstructParams, job: ReconstructJob, frame: Framer = make_request
) -> Iterator[Request]:
    """One `LOAD`, then `RUN`s that read the codes only as they are needed."""
    params.require_fit(job)
    images = table_image(params, job), _basis_image(params, job)
    yield make_request(Command.LOAD, np.concatenate(images))
    arguments = job.rank, job.columns, job.shift
    yield from run_requests(params, job, frame, _row(params, job).itemsize, arguments)


def unpack(
    params: ReconstructParams, job: ReconstructJob, replies: Iterable[Reply]
) -> NDArray[np.int32]:
    """The job's rows, from the replies to all of `pack`'s requests."""
    return read_rows(
        params, replies, _row(params, job), np.empty((job.rows, job.columns), np.int32)
    )


def expected_replies(
    params: ReconstructParams, job: ReconstructJob, rows: NDArray[np.int32]
) -> Iterator[NDArray[np.uint8]]:
    """Byte for byte, what the design answers to `pack`'s requests if the job gives `rows`."""
    params.require_fit(job)
    return write_rows(params, rows, _row(params, job))


def _basis_image(params: ReconstructParams, job: ReconstructJob) -> NDArray[np.int32]:
    """Line `(column step, rank step)` holds word `(lane, coordinate)`. Unused lines come last."""
    lanes, depth, _ = params.fold
    rank_steps, column_steps = ceil_div(job.rank, depth), ceil_div(job.columns, lanes)
    basis = zero_padded(job.basis, (rank_steps * depth, column_steps * lanes))
    blocks = basis.reshape(rank_steps, depth, column_steps, lanes).transpose(2, 0, 3, 1)
    lines = blocks.reshape(-1, params.basis_words)
    return memory_image(params, zero_padded(lines, (params.basis_depth, params.basis_words)))


def _row(params: ReconstructParams, job: ReconstructJob) -> np.dtype:
    return np.dtype(("<i4", (params.sent_columns(job.columns),)))
