"""Levels set aside for outliers, which k-means would leave out of reach.

At high rates one clipped coordinate can err more than all other rows together, and no later,
finer window can mend it. A ladder is a geometric series of steps along one coordinate.
"""

import numpy as np

BAND_SHARE = 8  # a band gives one level in this many, which costs 2.4% of its bits
WIDEST_BAND = 8  # wider bands mean low rates, at which clipping is a small part of the error
BAND_RANGE = (8, 300)  # the least and most of a band's largest step over its smallest
WHOLE_RANGE = 1e7  # the most for a window that is all ladder
SHRINKAGE = 4  # each ladder is expected to leave no more than this part of an outlier


def ladder_levels(span: slice, levels: int) -> int:
    """How many of a band's last levels are its ladder. 4-bit windows have too few to spare."""
    return levels // BAND_SHARE if span.stop - span.start <= WIDEST_BAND and levels == 256 else 0


class Ladders:
    """Hands out ladders, each to the coordinate that has had fewest."""

    def __init__(self, residuals: np.ndarray, levels: int) -> None:
        peaks = np.abs(residuals).max(axis=0).astype(np.float64)
        # A new outlier may lie along a coordinate that is quiet in the sample.
        self._reach = np.maximum(2 * peaks, 4 * np.median(peaks))
        # A faulty sensor can make the quietest coordinate as large as the largest.
        self._left = np.full(len(peaks), 2 * self._reach.max())
        self._turns = np.zeros(len(peaks))
        self._levels = levels

    def extend(self, span: slice, book: np.ndarray) -> np.ndarray:
        """The band's codebook with a ladder on one of the coordinates that it is finishing."""
        steps = np.zeros((ladder_levels(span, self._levels), book.shape[1]), np.float32)
        if len(steps):
            coordinate, top = self._next(slice(span.start, (span.start + span.stop + 1) // 2))
            column = coordinate - span.start
            beyond_book = 1.2 * np.abs(book[:, column]).max()
            bottom = np.clip(beyond_book, top / BAND_RANGE[1], top / BAND_RANGE[0])
            sizes = np.geomspace(top, bottom, len(steps) // 2)
            steps[:, column] = np.r_[sizes, -sizes]
        return np.vstack([book, steps])

    def whole_window(self, noise: float) -> tuple[int, np.ndarray]:
        """A coordinate and its codebook, for a window that ordinary rows have no use for."""
        coordinate, _ = self._next(slice(0, len(self._turns)))
        steps, floor = self._levels // 2 - 1, 4 * np.sqrt(noise)
        top = max(self._left[coordinate], floor)
        bottom = min(max(floor, top / min(WHOLE_RANGE, 2.0 ** (steps - 1))), top / 2)
        sizes = np.geomspace(top, bottom, steps)
        self._left[coordinate] = sizes[0] - sizes[1]  # twice the most that it can leave
        return coordinate, np.r_[0, 0, sizes, -sizes].astype(np.float32)[:, None]

    def _next(self, among: slice) -> tuple[int, float]:
        coordinate = among.start + int(np.argmin(self._turns[among]))
        top = self._reach[coordinate] / SHRINKAGE ** self._turns[coordinate]
        self._turns[coordinate] += 1
        return coordinate, max(top, 1e-12)
