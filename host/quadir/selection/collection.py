"""Times the four kernels of an OpenCL device on a corpus."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import compress, groupby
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
    if begun_with and begun_with != source:
        raise ValueError(
            f"{folder.path} was begun with {_summary(begun_with)}; give the same, or another folder"
        )
    done = {first + row for first, part in parts.items() for row in range(len(part))}
    batches = list(_batches(index for index in range(count) if index not in done))
    left = sum(map(len, batches))
    progress.step(
        f"Timing {left:,} of {count:,} matrices on {device.description}. "
        "Keep the machine idle; if interrupted, the same command resumes"
    )
    with ThreadPoolExecutor(_THREADS) as pool, progress.bar("Timing", left) as bar:
        for batch in batches:
            # The whole batch is made first, so that the machine is quiet while kernels are timed.
            parts[batch[0]] = _timed(list(pool.map(partial(_prepare, device, corpus), batch)))
            folder.add(batch[0], parts[batch[0]], source)
            bar.update(len(batch))
    return Labels.joined([parts[first] for first in sorted(parts)])[:count]


def _summary(source: dict) -> str:
    recipe = source["corpus"]
    return (
        f"{len(recipe['files'])} real matrices, seed {recipe['seed']} "
        f"and {recipe['nonzeros']} nonzeros, on {source['device']}"
    )


def _batches(indexes: Iterable[int]) -> Iterator[list[int]]:
    """Short runs of consecutive indexes."""
    for _, run in groupby(enumerate(indexes), lambda pair: (pair[1] - pair[0], pair[1] // _BATCH)):
        yield [index for _, index in run]


def _timed(batch: list[_Prepared]) -> Labels:
    part = Labels.joined([prepared.label for prepared in batch])
    for run, seconds in enumerate((part.seconds, part.seconds_again)):
        for row, prepared in enumerate(batch):
            if run < len(prepared.runs):
                seconds[row] = time_kernels(prepared.runs[run])
    return part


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
