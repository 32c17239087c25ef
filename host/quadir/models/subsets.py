"""The search for small subsets of coordinates that explain what a smooth fit has left."""

import itertools
import math

import numpy as np

from quadir.codecs.sampling import principal_axes
from quadir.codecs.thresholds import entropy, equal_frequency, levels_by_entropy
from quadir.models.windows import Digit, Subset
from quadir_hw.jit import jit

SEARCH_ROWS = 8192
COMPONENTS = 4
SCREEN_VISITS = 100_000_000  # rows times subsets, for the first look at each size of subset
SHORTLIST = 48
# The levels per coordinate at which subsets of one to four coordinates are compared.
RESOLUTIONS = (16, 8, 4, 3)
GOLDEN_RATIO = (5**0.5 - 1) / 2

Members = tuple[int, ...]


class Search:
    """Scores subsets by the squared residual that their cells' means remove, beyond chance."""

    def __init__(self, coordinates: np.ndarray, residuals: np.ndarray) -> None:
        residuals = residuals - residuals.mean(axis=0)
        axes = principal_axes(residuals.astype(np.float64), COMPONENTS)[1]
        self.residuals = np.ascontiguousarray(residuals @ axes.T)
        self.levels = [
            np.array([equal_frequency(c, count).searchsorted(c) for c in coordinates.T], np.uint8)
            for count in RESOLUTIONS
        ]
        self.tried = 1

    def ranked(self, candidates: list[Members]) -> list[tuple[float, Members]]:
        """Best first. A score above 0 is unlikely to be the luck of trying so many."""
        scored: list[tuple[float, Members]] = []
        caution = 1 + math.sqrt(2 * math.log(self.tried + len(candidates)))
        for size, group in itertools.groupby(sorted(set(candidates), key=len), len):
            members = list(group)
            gains, doubts = _gains(
                self.levels[size - 1], RESOLUTIONS[size - 1], np.array(members), self.residuals
            )
            scored += zip((gains - caution * doubts).tolist(), members, strict=True)
        return sorted(scored, reverse=True)

    def screen(self, size: int, order: list[int], rng: np.random.Generator) -> list[Members]:
        """The best of all subsets of a size; or of too many, those early in `order` and others."""
        budget = SCREEN_VISITS // self.residuals.size // (size - 1) ** 2
        if math.comb(len(order), size) <= budget:
            candidates = list(itertools.combinations(sorted(order), size))
        else:
            leaders = next(n for n in itertools.count() if math.comb(n + 1, size) > budget // 2)
            candidates = list(itertools.combinations(sorted(order[:leaders]), size))
            drawn = np.sort(rng.choice(order, (budget // 2, size)), axis=1)
            candidates += map(tuple, drawn[np.diff(drawn).all(axis=1)].tolist())
        best = self.ranked(candidates)[:SHORTLIST]
        self.tried += len(candidates)
        return [members for _, members in best]

    def explain(self, members: Members) -> None:
        """Take a subset's cell means out of the residuals."""
        size = len(members)
        digits = tuple(self.levels[size - 1][list(members)])
        cell = np.ravel_multi_index(digits, (RESOLUTIONS[size - 1],) * size)
        for column in self.residuals.T:
            column -= (np.bincount(cell, column) / (np.bincount(cell) + 1))[cell]


def find_subsets(
    coordinates: np.ndarray, residuals: np.ndarray, most: int, cells: int, rng: np.random.Generator
) -> list[Members]:
    """Up to `most` subsets of the columns of `coordinates`, each the best for what is left."""
    search = Search(coordinates[:SEARCH_ROWS], residuals[:SEARCH_ROWS])
    largest = len(RESOLUTIONS) if cells > 16 else 3
    singles: list[Members] = [(column,) for column in range(coordinates.shape[1])]
    order = [members[0] for _, members in search.ranked(singles)]
    shortlist: list[Members] = [(column,) for column in order[:SHORTLIST]]
    shortlist += search.screen(2, order, rng) + search.screen(3, order, rng)
    found: list[Members] = []
    while len(found) < most:
        score, best = search.ranked(shortlist)[0]
        while len(best) < largest:
            grown = [tuple(sorted({*best, column})) for column in order[: 4 * SHORTLIST]]
            better, members = search.ranked(grown)[0]
            if better <= score or members == best:
                break
            score, best = better, members
        if score <= 0:
            break
        found.append(best)
        search.explain(best)
    return found


def cut_subset(coordinates: np.ndarray, members: Members, cells: int, repeat: int) -> Subset:
    """Levels by entropy and equal-frequency thresholds, as in `LevelQuantizer`.

    Each repeat of a subset has its thresholds elsewhere, so together they resolve finer detail.
    """
    columns = [coordinates[:, member] for member in members]
    counts = [np.unique(column, return_counts=True)[1] for column in columns]
    levels = levels_by_entropy(list(map(entropy, counts)), list(map(len, counts)), cells).tolist()
    shift = (repeat * GOLDEN_RATIO + 0.5) % 1 - 0.5
    return [
        Digit(member, equal_frequency(column, count, shift if count < len(distinct) else 0))
        for member, column, count, distinct in zip(members, columns, levels, counts, strict=True)
    ]


@jit(nogil=True)
def _gains(
    levels: np.ndarray, radix: int, subsets: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each subset's unbiased gain, and that gain's standard deviation if residuals are noise."""
    rows, width = residuals.shape
    gains, doubts = np.zeros(len(subsets)), np.zeros(len(subsets))
    cell = np.empty(rows, np.uint8)
    totals = np.empty((radix ** subsets.shape[1], 2 + width))
    squares = np.zeros(rows)
    for row in range(rows):
        for column in range(width):
            squares[row] += residuals[row, column] ** 2
    for subset in range(len(subsets)):
        cell[:] = 0
        totals[:] = 0
        for member in subsets[subset]:
            level = levels[member]
            for row in range(rows):
                cell[row] = cell[row] * radix + level[row]
        for row in range(rows):
            at = cell[row]
            totals[at, 0] += 1
            totals[at, 1] += squares[row]
            for column in range(width):
                totals[at, 2 + column] += residuals[row, column]
        variance = 0.0
        for at in range(len(totals)):
            count = totals[at, 0] + 1
            gains[subset] -= totals[at, 1] / count
            variance += 2 * (totals[at, 1] / count) ** 2 / width
            for column in range(width):
                gains[subset] += totals[at, 2 + column] ** 2 / count
        doubts[subset] = math.sqrt(variance)
    return gains, doubts
