"""What each effort setting spends on fitting and on encoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quadir.codecs.kernels import MAX_BEAM
from quadir.codecs.search import Window

PATH_OVERHEAD = 13  # keeping a path costs as much as searching this many coordinates of 256 levels


@dataclass(frozen=True)
class Effort:
    wide_bits: int  # most bits in windows that span every coordinate
    overlap_bits: int  # how far a band reaches into those after it
    search_work: int  # paths × coordinates per 8 bits
    least_beam: int
    design_rows: int
    kmeans_steps: int
    refinements: int

    def beams(self, windows: Sequence[Window]) -> np.ndarray:
        """Paths to keep after each window, so that the next takes about `search_work`."""
        levels = len(windows[0].book)
        widths = np.array([window.book.shape[1] for window in windows[1:]])
        work = self.search_work * np.log2(levels) / 8
        beams = np.rint(work / (PATH_OVERHEAD + widths * levels / 256))
        beams = np.where(widths > 0, np.clip(beams, self.least_beam, MAX_BEAM), 1)
        return np.append(beams, 1).astype(np.int64)


EFFORTS = {
    "low": Effort(16, 2, 0, 1, 16_384, 4, 4),
    "normal": Effort(48, 12, 130, 2, 40_960, 5, 24),
    "high": Effort(96, 20, 1_000, 8, 81_920, 8, 48),
}
