"""Times the four kernels of an OpenCL device on a corpus."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from quadir import progress
from quadir.selection.corpus import Corpus
from quadir.selection.features import features
from quadir.selection.images import shades
from quadir.selection.labels import MOST_LABELS, LabelFolder, Labels, fold_of
from quadir.selection.smat import smat_features
from quadir.sparse.gathering import Quantised
from quadir.sparse.product import bands
from quadir.sparse.quantise import quantise
from quadir_hw.spmv.job import FORMATS, PaddingError

if TYPE_CHECKING:
    from quadir.devices.opencl.device import OpenCLDevice

_BATCH = 16
_THREADS = min(8, os.cpu_count() or 1)
_BURST = 4
_TICK = 1e-9  # a coarse clock can time a tiny kernel at zero
# Every format runs in the first rounds. Those close to the leader run in the further ones.
_FIRST_ROUNDS, _FURTHER_ROUNDS, _CLOSE = 2, 5, 1.35

Kernels = dict[str, Callable[[], float]]


class _Prepared(NamedTuple):
    """One row of labels with no times yet, and the kernels of each timing run."""

    label: Labels
    runs: list[Kernels]


def collect(device: OpenCLDevice, corpus: Corpus, count: int, folder: LabelFolder) -> Labels:
    """Label the corpus's first `count` matrices, keeping those that the folder already has."""
    if not 1 <= count <= MOST_LABELS:
        raise ValueError(f"the count of matrices must be from 1 to {MOST_LABELS:,}, got {count:,}")
    source = {"device": device.description, "corpus": corpus.recipe}
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder.path / ".lock", timeout=0):
            return _collect(device, corpus, count, folder, source)
    except Timeout:
        raise ValueError(f"another collection is writing to {folder.path}") from None


def _collect(
    device: OpenCLDevice, corpus: Corpus, count: int, folder: LabelFolder, source: dict
) -> Labels:
    parts, begun_with = folder.parts()
    for key in source:
        if begun_with and begun_with[key] != source[key]:
            raise ValueError(
                f"{folder.path} holds labels from another {key}; "
                "give the options that began it, or another folder"
            )
    done = sum(map(len, parts))
    with ThreadPoolExecutor(_THREADS) as pool, progress.bar("Timing", count - done) as bar:
        for first in range(done, count, _BATCH):
            # The whole batch is made first, so that the machine is quiet while kernels are timed.
            indexes = range(first, min(first + _BATCH, count))
            batch = list(pool.map(partial(_prepare, device, corpus), indexes))
            part = Labels.joined([prepared.label for prepared in batch])
            for run, seconds in enumerate((part.seconds, part.seconds_again)):
                for row, prepared in enumerate(batch):
                    if run < len(prepared.runs):
                        seconds[row] = time_kernels(prepared.runs[run])
            del batch, prepared
            folder.add(first, part, source)
            parts.append(part)
            bar.update(len(part))
    return Labels.joined(parts)[:count]


def _prepare(device: OpenCLDevice, corpus: Corpus, index: int) -> _Prepared:
    name, parent, origin, matrix = corpus[index]
    (main_band, _), *_ = bands(matrix)
    rounded = quantise(main_band)
    runs = [load_kernels(device, rounded)]
    if fold_of(parent) == 0:
        # Buffers of its own, since where they lie in memory is part of the noise.
        runs.append(load_kernels(device, rounded, tuple(runs[0])))
    untimed = np.full(len(FORMATS), np.nan)
    seen = features(matrix), smat_features(matrix), shades(matrix)
    row = (name, parent, origin, untimed, untimed, *seen)
    return _Prepared(Labels(*(np.array([value]) for value in row)), runs)


def load_kernels(
    device: OpenCLDevice, rounded: Quantised, formats: tuple[str, ...] = FORMATS
) -> Kernels:
    """For each format that is not refused, a call that runs a product and gives the kernel's time.

    The rest of a product, such as moving x and y, takes the same time in every format.
    """
    x = np.arange(rounded.matrix.shape[1], dtype=np.int32)

    def kernel_seconds(product: Callable) -> float:
        with device.recording() as run:
            product(x, 1.0)
        return run.stages["kernel"]

    kernels: Kernels = {}
    for format in formats:
        with suppress(PaddingError):
            product = device.load_matrix(rounded.matrix, format).scaled(rounded.scales)
            kernels[format] = partial(kernel_seconds, product)
    return kernels


def time_kernels(kernels: Kernels) -> NDArray[np.float64]:
    """Each format's seconds. Formats take turns, in bursts that warm the caches.

    A machine's speed drifts, so close formats are compared with the leader round by round.
    """

    def rounds(count: int, formats: list[str]) -> NDArray[np.float64]:
        turns = (kernels[format] for _ in range(count) for format in formats)
        bursts = [min(kernel_seconds() for _ in range(_BURST)) for kernel_seconds in turns]
        return np.maximum(np.reshape(bursts, (count, -1)), _TICK)

    first = rounds(_FIRST_ROUNDS, list(kernels))
    least = first.min(axis=0)
    close = least < _CLOSE * least.min()
    if close.sum() > 1:
        further = rounds(_FURTHER_ROUNDS, list(compress(kernels, close)))
        times = np.vstack([first[:, close], further])
        leader = times[:, [least[close].argmin()]]
        least[close] = least.min() * np.median(times / leader, axis=0)
    found = dict(zip(kernels, least, strict=True))
    return np.array([found.get(format, np.inf) for format in FORMATS])
