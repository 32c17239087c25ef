"""Stored codes through a device and into a file, a block at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quadir import progress
from quadir.codes_file import StoredCodes
from quadir.devices import open_device
from quadir.devices.portable import BlockWorker
from quadir.distributed import map_blocks
from quadir.outputs import write_rows
from quadir.readers.lazy import row_blocks
from quadir.reconstruction import RowTables
from quadir.scoring import ScoreTables
from quadir_sim.tools import missing_tools

BlockFunction = Callable[[NDArray], NDArray]


def default_device() -> str:
    return "numpy" if missing_tools("opencl") else "opencl"


@contextmanager
def on_device(
    name: str, tables: ScoreTables | RowTables, scheduler: str | None
) -> Iterator[BlockFunction]:
    """A function from codes to results, on a device here or on each of a scheduler's workers."""
    if scheduler is not None:
        yield BlockWorker(name, tables)
        return
    with open_device(name) as device:
        yield partial(device.apply, tables)


def stream_to_file(
    function: BlockFunction,
    stored: StoredCodes,
    row_shape: tuple[int, ...],
    path: Path,
    scheduler: str | None = None,
) -> None:
    """Write the results of each row of codes, in their order."""
    codes, width = stored.codes, math.prod(row_shape)
    blocks = (block for _, block in row_blocks(codes, width + codes.shape[1] // 8))

    def results() -> Iterator[NDArray]:
        done = 0
        with progress.bar("Streaming", len(codes), "row") as bar:
            for result in map_blocks(function, blocks, scheduler):
                if stored.missing is not None:
                    result = result.copy()
                    result[stored.missing[done : done + len(result)]] = np.nan
                done += len(result)
                bar.update(len(result))
                yield result

    write_rows(path, (len(codes), *row_shape), results())
