"""Projection and codebook search: arrays laid out for the kernels, rows shared among threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numba
import numpy as np

from quadir.codecs import kernels
from quadir.codecs.lanes import LANES

THREAD_WORK = 20_000_000  # multiplications that repay starting a thread
POOR_ERROR = 16  # times the squared error that the design expects of a row
WIDENING = 4
REACH = 1e8  # times the data's spread; clipping there keeps every cost finite in float32


@dataclass
class Window:
    """A float32 codebook (levels, width) over the latent coordinates from `start`."""

    start: int
    book: np.ndarray

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.book.shape[1])


class Projector:
    """rows @ matrix in float32, where a row's result does not depend on the other rows."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._depth, self._width = matrix.shape
        # Columns may be in any units; only their products with the matrix must fit float32.
        self._units = np.abs(matrix).max(axis=1)
        scaled = matrix / np.where(self._units > 0, self._units, 1)[:, None]
        self._panels = _panels(_widened(scaled))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] != self._depth:
            raise ValueError(f"the projection takes {self._depth} columns, got {rows.shape[1]}")
        padded = np.zeros((_round_up(len(rows), kernels.BLOCK), self._depth), np.float32)
        with np.errstate(over="ignore"):
            np.multiply(rows, self._units, out=padded[: len(rows)], casting="same_kind")
        np.clip(padded, -REACH, REACH, out=padded)
        out = np.empty((len(padded), _round_up(self._width, LANES)), np.float32)
        _share_rows(
            lambda part: kernels.project(padded[part], self._panels, out[part]),
            len(padded),
            self._panels.size,
        )
        return out[: len(rows), : self._width]


class Search:
    """Finds a level in each window so that the windows' sum is near a latent row.

    `metrics` (windows, rank) weighs each coordinate's squared residual after each window, and
    `beams` says how many paths are kept there.
    """

    def __init__(self, windows: Sequence[Window], metrics: np.ndarray, beams: np.ndarray) -> None:
        self._rank = metrics.shape[1]
        if max(window.span.stop for window in windows) > self._rank or not (
            1 <= min(beams) <= max(beams) <= kernels.MAX_BEAM
        ):
            raise ValueError("the search's metrics and beams do not fit its codebooks")
        panels, norms, entries, layout = [], [], [], []
        panel_offset = entry_offset = 0
        outside = np.ones_like(metrics)
        for mask, window in zip(outside, windows, strict=True):
            mask[window.span] = 0
        for window, metric, beam in zip(windows, metrics, beams, strict=True):
            weighted = window.book * metric[window.span]
            panels.append(_panels(-2 * weighted.T).ravel())
            norms.append(np.einsum("ij,ij->i", weighted, window.book))
            entries.append(_widened(window.book, before=window.start % LANES).ravel())
            layout.append((window.start, window.span.stop, beam, panel_offset, entry_offset))
            panel_offset += panels[-1].size
            entry_offset += entries[-1].size
        self._work = (panel_offset + 2048 * len(windows)) * int(max(beams))
        self._arrays = (
            np.array(layout, np.int64),
            np.concatenate(panels),
            np.array(norms, np.float32),
            np.concatenate(entries),
            _widened(metrics),
            _widened(outside),
        )

    def __call__(self, latent: np.ndarray) -> np.ndarray:
        """Levels as uint8 (rows, windows)."""
        return self._run(latent, np.empty(0, np.float32))

    def with_errors(self, latent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levels, and the squared error that they leave in each row."""
        errors = np.empty(len(latent), np.float32)
        return self._run(latent, errors), errors

    def _run(self, latent: np.ndarray, errors: np.ndarray) -> np.ndarray:
        if latent.shape[1] != self._rank:
            raise ValueError(f"the search takes {self._rank} coordinates, got {latent.shape[1]}")
        padded = _widened(latent)
        indexes = np.empty((len(latent), len(self._arrays[0])), np.uint8)
        _share_rows(
            lambda part: kernels.beam_search(
                padded[part], *self._arrays, indexes[part], errors[part]
            ),
            len(latent),
            self._work,
        )
        return indexes


class Encoder:
    """Searches every row, and then tries harder for the few that it has served badly.

    Those are outliers, and at high rates a handful can err more than all other rows together.
    """

    def __init__(self, windows: Sequence[Window], metrics: np.ndarray, beams: np.ndarray) -> None:
        self._search = Search(windows, metrics, beams)
        self._limit = POOR_ERROR * np.sum(1 / metrics[-1], dtype=np.float64)
        wide = np.append(np.minimum(WIDENING * beams[:-1], kernels.MAX_BEAM), 1)
        # The metrics expect each coordinate to be finished on time. An outlier's is not, and would
        # draw the next windows away from their own ladders, so the last try has flatter ones.
        self._retries = [Search(windows, each, wide) for each in (metrics, np.sqrt(metrics))]

    def __call__(self, latent: np.ndarray) -> np.ndarray:
        indexes, errors = self._search.with_errors(latent)
        for search in self._retries:
            poor = np.flatnonzero(errors > self._limit)
            if not len(poor):
                break
            found, left = search.with_errors(latent[poor])
            better = left < errors[poor]
            indexes[poor[better]], errors[poor[better]] = found[better], left[better]
        return indexes


def nearest(rows: np.ndarray, book: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """The level of `book` that is nearest to each row, weighing each coordinate by `metric`."""
    repeats = np.arange(max(LANES, 1 << (len(book) - 1).bit_length())) % len(book)
    search = Search([Window(0, book[repeats])], metric[None], np.ones(1, int))
    return repeats.astype(np.uint8)[search(rows).ravel()]


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


def _widened(array: np.ndarray, before: int = 0) -> np.ndarray:
    """As contiguous float32, with zero columns up to a whole number of lanes."""
    width = array.shape[1]
    if before == 0 and width % LANES == 0:
        return np.ascontiguousarray(array, np.float32)
    wide = np.zeros((len(array), _round_up(before + width, LANES)), np.float32)
    wide[:, before : before + width] = array
    return wide


def _panels(matrix: np.ndarray) -> np.ndarray:
    depth, width = matrix.shape
    panels = matrix.reshape(depth, width // LANES, LANES).transpose(1, 0, 2)
    return np.ascontiguousarray(panels, np.float32)


def _share_rows(run: Callable[[slice], None], rows: int, work_per_row: int) -> None:
    threads = min(numba.config.NUMBA_NUM_THREADS, rows * work_per_row // THREAD_WORK)  # type: ignore[attr-defined]
    if threads <= 1:
        run(slice(None))
        return
    step = _round_up(-(-rows // threads), kernels.BLOCK)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, [slice(start, start + step) for start in range(0, rows, step)]))
