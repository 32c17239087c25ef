"""How a multiplier budget is laid over the basis."""

from fractions import Fraction
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from quadir_hw.packet import ceil_div

LEAST_BUSY = Fraction(95, 100)

# A lane's accumulator, shifter and share of the gearbox, counted in multipliers.
_LANE_COST = 2


class Fold(NamedTuple):
    """An array that multiplies `depth` latent coordinates into `lanes` columns on each clock.

    Rows narrower than a beat are not folded at all, and `rows` of them go side by side.
    """

    lanes: int
    depth: int
    rows: int = 1

    @property
    def multipliers(self) -> int:
        return self.rows * self.lanes * self.depth

    def steps(self, rank: int, columns: int) -> int:
        """Clocks that the array spends on a group of rows."""
        return ceil_div(columns, self.lanes) * ceil_div(rank, self.depth)


@lru_cache(maxsize=64)
def choose_fold(rank: int, columns: int, *, port_cycles: Fraction, budget: int) -> Fold:
    """The smallest array that keeps up with ports that move a row in `port_cycles`.

    If the budget allows none, the one with the fewest lanes that does 95% of what the budget
    could. If the sizes divide too badly for that, the fastest that is itself 95% busy.
    """
    folds = [Fold(lanes, depth) for lanes in _tight_sizes(columns) for depth in _tight_sizes(rank)]
    folds += [Fold(columns, rank, rows) for rows in range(2, ceil(1 / port_cycles) + 1)]
    folds = [fold for fold in folds if fold.multipliers <= budget]

    def cycles(fold: Fold) -> Fraction:
        return max(Fraction(fold.steps(rank, columns), fold.rows), port_cycles)

    def is_busy(fold: Fold, multipliers: int) -> bool:
        return rank * columns >= LEAST_BUSY * multipliers * cycles(fold)

    if unfolded := [fold for fold in folds if cycles(fold) == port_cycles]:
        return min(unfolded, key=lambda fold: (fold.multipliers + _LANE_COST * fold.lanes, fold))
    if thrifty := [fold for fold in folds if is_busy(fold, budget)]:
        return min(thrifty, key=lambda fold: (fold.lanes, cycles(fold)))
    busy = [fold for fold in folds if is_busy(fold, fold.multipliers)]
    return min(busy, key=lambda fold: (cycles(fold), fold))


def _tight_sizes(total: int) -> list[int]:
    """For each number of steps, the least size that covers `total` in them."""
    return sorted({ceil_div(total, steps) for steps in range(1, total + 1)})
