"""The encoder of a lookup model: a projection, then each window's mixed-radix index."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quadir.codecs.search import Projector
from quadir_hw.jit import jit


@dataclass(frozen=True, eq=False)
class Digit:
    """A coordinate, cut at rising thresholds."""

    coordinate: int
    thresholds: np.ndarray

    @property
    def levels(self) -> int:
        return len(self.thresholds) + 1


Subset = Sequence[Digit]


@dataclass(frozen=True, eq=False)
class Windows:
    """Coordinates are `(row - centre) @ projection`.

    Each row of `digits` is (window, coordinate, levels), and has `levels - 1` of the `thresholds`.
    A window's index is the mixed-radix number of its digits, the last varying fastest.
    """

    centre: np.ndarray
    projection: np.ndarray
    digits: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def of(cls, centre: np.ndarray, projection: np.ndarray, subsets: Sequence[Subset]) -> "Windows":
        """Keep only the coordinates that the subsets use."""
        digits = np.array(
            [(w, d.coordinate, d.levels) for w, subset in enumerate(subsets) for d in subset],
            np.int64,
        )
        used, digits[:, 1] = np.unique(digits[:, 1], return_inverse=True)
        thresholds = np.concatenate([digit.thresholds for subset in subsets for digit in subset])
        return cls(centre, projection[:, used], digits, thresholds)

    def check(self, windows: int, cells: int) -> None:
        """Refuse arrays that would send the compiled search, or a table lookup, out of bounds."""
        window, coordinate, levels = self.digits.T
        if not (
            self.digits.dtype == np.int64
            and self.centre.shape == self.projection.shape[:-1]
            and self.thresholds.shape == (np.sum(levels - 1),)
            and np.all((window >= 0) & (window < windows) & (levels >= 1))
            and np.all((coordinate >= 0) & (coordinate < self.projection.shape[1]))
            and all(math.prod(levels[window == w].tolist()) <= cells for w in range(windows))
        ):
            raise ValueError("its windows do not fit its projection, thresholds and tables")

    def indexes(self, rows: np.ndarray, windows: int) -> np.ndarray:
        """uint8 (rows, windows). A row's indexes depend on that row alone."""
        coordinates = Projector(self.projection)(np.subtract(rows, self.centre, dtype=np.float64))
        out = np.zeros((windows, len(rows)), np.uint8)
        _add_digits(np.ascontiguousarray(coordinates.T), self.digits, self.thresholds, out)
        return out.T


@jit(nogil=True)
def _add_digits(
    coordinates: np.ndarray, digits: np.ndarray, thresholds: np.ndarray, out: np.ndarray
) -> None:
    """Lower-bound search, one step at a time for all rows, so that no branch is mispredicted."""
    level = np.empty(out.shape[1], np.uint32)
    first = 0
    for digit in range(len(digits)):
        index, values = out[digits[digit, 0]], coordinates[digits[digit, 1]]
        levels = digits[digit, 2]
        level[:] = 0
        remaining = levels
        while remaining > 1:
            half = remaining // 2
            cuts = thresholds[first + half - 1 :]
            for row in range(len(level)):
                level[row] += half * (cuts[level[row]] < values[row])
            remaining -= half
        for row in range(len(level)):
            index[row] = index[row] * levels + level[row]
        first += levels - 1
