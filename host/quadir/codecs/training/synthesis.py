"""An endless supply of rows like the training rows.

With some twenty real rows per level, a codebook learns the rows and not their distribution.
Later windows then never meet the residuals that new rows leave, above all those of outliers.
"""

from dataclasses import dataclass

import numpy as np

from quadir.codecs import kernels
from quadir.codecs.rates import rates
from quadir.codecs.search import nearest

BATCH_ROWS = 8_192
CELLS = 256
ROWS_PER_CELL = 8
MAX_TURN = 1.3  # radians, for up to TURN_ROWS real rows; more rows need less smoothing
TURN_ROWS = 5_000
SIZE_JITTER = 0.15
TAIL_POWER = 2.5
STRETCHED_SHARE = (0.04, 0.3)
FINE_RATE = 4  # bits in a coordinate, from which one clipped row outweighs hundreds of others
HEAVY_KURTOSIS = (3.2, 4.0)  # from Gaussian, at 3, to heavy-tailed
MAX_STRETCH = 8.0
STRETCH_RARITY = 6.0


@dataclass
class Rows:
    """float32 rows, and weights (mean near 1) that undo the oversampling of rare ones."""

    values: np.ndarray
    weights: np.ndarray

    def variances(self) -> np.ndarray:
        return (self.weights @ self.values**2).astype(np.float64) / len(self.values)

    def level_sums(
        self, span: slice, index: np.ndarray, levels: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum (levels, width) and the weight (levels, 1) of each level's rows."""
        sums = np.zeros((levels, span.stop - span.start), np.float32)
        totals = np.zeros((levels, 1), np.float32)
        kernels.add_by_level(self.values, self.weights, span.start, index, sums, totals)
        return sums, totals

    def means(self, index: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
        sums, totals = self.level_sums(slice(0, self.values.shape[1]), index, levels)
        return sums / np.where(totals > 0, totals, 1), totals


def draw_in_proportion(sizes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` indexes, each as often as its share of `sizes` says, to within one."""
    edges = np.cumsum(sizes, dtype=np.float64)
    marks = (np.arange(count) + rng.random()) * (edges[-1] / count)
    return np.minimum(np.searchsorted(edges, marks), len(sizes) - 1)


def synthesise(real: np.ndarray, count: int, noise: float, rng: np.random.Generator) -> Rows:
    """`count` new rows. Variation below `noise`, the error to be left, marks no row as rare."""
    sizes = np.diff([*range(0, count, BATCH_ROWS // 2), count])
    batches = [_batch(real, size, noise, rng) for size in sizes]
    return Rows(np.vstack([b.values for b in batches]), np.hstack([b.weights for b in batches]))


def _batch(real: np.ndarray, count: int, noise: float, rng: np.random.Generator) -> Rows:
    """Cut the rows into random cells, and turn each about its cell's mean towards a cell-mate.

    Turning keeps a row's distance from that mean, so clusters and heavy tails both survive.
    """
    turn_limit = MAX_TURN * min(1, (TURN_ROWS / len(real)) ** 0.35)
    if len(real) > BATCH_ROWS:
        real = real[rng.choice(len(real), BATCH_ROWS, replace=False)]
    cells = min(CELLS, max(1, len(real) // ROWS_PER_CELL))
    anchors = real[rng.choice(len(real), cells, replace=False)] * np.float32(0.8)
    cell = nearest(real, anchors, np.ones(real.shape[1]))
    ones = np.ones(len(real), np.float32)
    centres, _ = Rows(real, ones).means(cell, cells)
    offsets = real - centres[cell]
    squares = offsets * offsets
    variances = squares.mean(axis=0)
    sizes = np.sqrt(squares @ (1 / np.maximum(variances, noise))) + 1e-6

    by_cell = np.lexsort((rng.random(len(real)), cell))
    mates = np.empty(len(real), np.intp)
    mates[by_cell] = np.roll(by_cell, 1)
    # Half of the draws favour rows far from their cell's mean, which cause most of the error.
    odds = sizes.astype(np.float64) ** TAIL_POWER
    odds = 0.5 + 0.5 * odds / odds.mean()
    rows = rng.permutation(draw_in_proportion(odds, count, rng))

    turn = rng.uniform(-turn_limit, turn_limit, count)
    gain = rng.lognormal(-(SIZE_JITTER**2), SIZE_JITTER, count)
    # A few rows of little weight lie far outside the sample. They cost nothing at low rates, and
    # at high rates they earn the levels that keep new outliers from being clipped.
    share = _stretched_share(squares, variances, noise)
    stretch = MAX_STRETCH ** (rng.random(count) * (rng.random(count) < share))
    values = _scaled(offsets, rows, gain * np.cos(turn))
    values += _scaled(offsets, mates[rows], gain * np.sin(turn) * sizes[rows] / sizes[mates[rows]])
    values += centres[cell[rows]]
    values *= stretch.astype(np.float32)[:, None]
    weights = stretch**-STRETCH_RARITY / odds[rows] * ((1 - STRETCHED_SHARE[0]) / (1 - share))
    return Rows(values, weights.astype(np.float32))


def _stretched_share(squares: np.ndarray, variances: np.ndarray, noise: float) -> float:
    """It grows with the share of the bits that go to finely coded, heavy-tailed coordinates."""
    bits = rates(variances, noise)
    fine = bits > FINE_RATE
    kurtosis = np.square(squares[:, fine] / variances[fine]).mean(axis=0)
    exposed = bits[fine] @ np.interp(kurtosis, HEAVY_KURTOSIS, (0, 1)) / max(bits.sum(), 1)
    return float(np.interp(exposed, (0, 1), STRETCHED_SHARE))


def _scaled(values: np.ndarray, rows: np.ndarray, factors: np.ndarray) -> np.ndarray:
    picked = values[rows]
    picked *= factors.astype(np.float32)[:, None]
    return picked
