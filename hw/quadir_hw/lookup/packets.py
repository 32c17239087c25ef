"""The packets of both dense kernels: one `LOAD`, then rows in as many `RUN`s as they need."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from quadir_hw.link import LinkError, Reply, Request
from quadir_hw.lookup.job import LookupJob
from quadir_hw.lookup.params import LookupParams
from quadir_hw.packet import (
    BLOCK_BYTES,
    WORD_BYTES,
    Command,
    ceil_div,
    make_reply,
    read_results,
)

PACKET_BYTES = 1 << 22

# `make_request`, or a stand-in that knows which rows a card already holds.
Framer = Callable[..., Request]


def zero_padded(array: NDArray, shape: Sequence[int], dtype: str = "<i4") -> NDArray:
    """`array` in the low corner of a larger one."""
    padded = np.zeros(shape, dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def memory_image(params: LookupParams, lines: NDArray[np.int32]) -> NDArray[np.int32]:
    """The words that load a memory of `lines`: strips one beat wide, each from top to bottom."""
    depth, words = lines.shape
    beat_words = params.port_bytes // WORD_BYTES
    padded = zero_padded(lines, (depth, ceil_div(words, beat_words) * beat_words))
    return padded.reshape(depth, -1, beat_words).swapaxes(0, 1).ravel()


def table_image(params: LookupParams, job: LookupJob) -> NDArray[np.int32]:
    """Line `(slice, level)` holds word `(window in the slice, vector)`."""
    shape = params.lookup
    tables = zero_padded(job.tables, (shape.vectors, *job.tables.shape[1:]))
    by_slice = tables.reshape(shape.vectors, shape.steps, shape.slice_windows, -1)
    return memory_image(params, by_slice.transpose(1, 3, 2, 0).reshape(shape.depth, shape.words))


def packet_rows(params: LookupParams, rows: int, result_bytes: int) -> list[slice]:
    """The rows of each `RUN`, so that neither it nor its reply is much over `PACKET_BYTES`."""
    # Only the last packet has a partial group, or padding.
    unit = BLOCK_BYTES * params.lookup.rows
    size = ceil_div(PACKET_BYTES, max(params.row_bytes, result_bytes) * unit) * unit
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def sent_rows(params: LookupParams, rows: slice) -> int:
    """The rows of results in a reply: whole groups."""
    group = params.lookup.rows
    return ceil_div(rows.stop - rows.start, group) * group


def run_requests(
    params: LookupParams,
    job: LookupJob,
    frame: Framer,
    result_bytes: int,
    arguments: Sequence[int] = (),
) -> Iterator[Request]:
    for rows in packet_rows(params, job.rows, result_bytes):
        size = sent_rows(params, rows) * result_bytes
        yield frame(Command.RUN, job.codes[rows], arguments=arguments, result_bytes=size)


def read_rows(
    params: LookupParams, replies: Iterable[Reply], sent: np.dtype, out: NDArray
) -> NDArray:
    """Check every reply, and fill `out` from rows of results whose type is `sent`."""
    packets = [slice(0, 0), *packet_rows(params, len(out), sent.itemsize)]
    count = 0
    for count, reply in enumerate(replies, 1):
        if count <= len(packets):
            rows = packets[count - 1]
            results = read_results(params, reply, sent_rows(params, rows) * sent.itemsize)
            table = results.view(sent.base).reshape(-1, *sent.shape)
            out[rows] = table[: rows.stop - rows.start, : out.shape[1]]
    if count != len(packets):
        raise LinkError(f"sent {len(packets)} requests and got {count} replies")
    return out


def write_rows(params: LookupParams, results: NDArray, sent: np.dtype) -> Iterator[NDArray]:
    """The replies that `read_rows` would turn into `results`."""
    yield make_reply(params)
    for rows in packet_rows(params, len(results), sent.itemsize):
        shape = (sent_rows(params, rows), *sent.shape)
        yield make_reply(params, zero_padded(results[rows], shape, sent.base.str))
