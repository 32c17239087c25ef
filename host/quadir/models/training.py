"""Fits a lookup model: builds two designs, keeps the one that validates better, and refits it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from quadir.models.losses import Labels, Values
from quadir.models.smooth import Axes, Smooth, linear_fit, linear_problem, network_fit
from quadir.models.solver import Problem, refit, tune, untuned
from quadir.models.subsets import cut_subset, find_subsets
from quadir.models.tables import Tables
from quadir.models.windows import Windows

VALIDATION_SHARE = 0.2
LINEAR_PENALTIES = tuple(10 * 0.25**step for step in range(14))
TABLE_PENALTIES = tuple(1000 * 0.2**step for step in range(8))
UNVALIDATED_PENALTIES = LINEAR_PENALTIES[:5]
MIN_VALIDATED_ROWS = 20
MIN_NETWORK_ROWS = 100
ACTIVE_DIRECTIONS = 6
SEARCH_COLUMNS = 1024
OUTLIER = 100  # times a column's scale; values beyond are clipped, so that none can steer a fit


@dataclass(frozen=True)
class Design:
    """Windows, and their tables before the joint fit."""

    windows: Windows
    tables: Tables


class Trainer:
    """Holds rows in random order, of which the last fifth validates every choice."""

    def __init__(
        self, rows: np.ndarray, targets: Values, windows: int, cells: int, rng: np.random.Generator
    ) -> None:
        self.rows, self.targets, self.rng = rows, targets, rng
        self.windows, self.cells = windows, cells
        self.centre, self.scale = _centre_and_scale(rows)
        self.scaled = np.clip((rows - self.centre) / self.scale, -OUTLIER, OUTLIER)
        shift = self.scaled.mean(axis=0)
        self.scaled -= shift
        self.centre += shift * self.scale
        self.axes = Axes.of(self.scaled)
        self.components = (self.scaled @ self.axes.matrix).astype(np.float32)
        kept = len(rows) - round(VALIDATION_SHARE * len(rows))
        self.training, self.validation, self.all = slice(kept), slice(kept, None), slice(None)

    def fit(self) -> tuple[Windows, np.ndarray]:
        """The windows, and their tables (windows, cells, scores)."""
        active = np.empty((self.components.shape[1], 0))
        if len(self.rows) < MIN_VALIDATED_ROWS:
            return self._refit(self._linear_design(self.all, UNVALIDATED_PENALTIES, active), ())
        problem, held = (
            linear_problem(self.components[part], self.targets[part])
            for part in (self.training, self.validation)
        )
        linear = tune(problem, replace(held, base=problem.base), LINEAR_PENALTIES).penalties
        by_network = None
        if len(self.rows) >= MIN_NETWORK_ROWS and self.targets.width <= self._units:
            network = self._network(self.training)
            active = network.active_directions(self.components, ACTIVE_DIRECTIONS)
            design = self._design(self.training, network, self.windows, active)
            by_network = tune(*self._table_problems(design), TABLE_PENALTIES)
        problem, held = self._table_problems(self._linear_design(self.training, linear, active))
        by_subsets, plain = tune(problem, held, TABLE_PENALTIES), untuned(held)
        if by_network and by_network.error < by_subsets.error and by_network.clearly_beats(plain):
            design = self._design(self.all, self._network(self.all), self.windows, active)
            return self._refit(design, by_network.penalties)
        best = by_subsets if by_subsets.clearly_beats(plain) else plain
        return self._refit(self._linear_design(self.all, linear, active), best.penalties)

    @property
    def _units(self) -> int:
        """Labels bear coarser levels than values do, so two units can share a byte."""
        return self.windows * (2 if isinstance(self.targets, Labels) and self.cells > 16 else 1)

    def _network(self, part: slice) -> Smooth:
        return network_fit(self.components[part], self.targets[part], self._units, self.rng)

    def _linear_design(self, part: slice, penalties: Sequence[float], active: np.ndarray) -> Design:
        """A linear fit takes half the windows, or more where each would hold over two scores."""
        problem = linear_problem(self.components[part], self.targets[part])
        most = self.windows * (self.cells.bit_length() - 1)
        smooth = linear_fit(problem, refit(problem, penalties), most)
        rank = len(smooth.slopes)
        taken = min(rank, self.windows, max(self.windows // 2, -(-rank // 2)))
        return self._design(part, smooth, taken, active)

    def _design(self, part: slice, smooth: Smooth, taken: int, active: np.ndarray) -> Design:
        """Cut a smooth fit into `taken` windows, and search for subsets to fill the rest."""
        components = self.components[part]
        subsets, values = smooth.cut(components, taken, self.cells)
        directions = np.column_stack([smooth.directions, active])
        projection = self.axes.matrix @ directions
        if spare := self.windows - taken:
            residuals = self.targets[part].loss(smooth.scores(components))[1]
            columns = self._searched_columns()
            raw = np.equal.outer(np.arange(len(projection)), columns)
            projection = np.column_stack([projection, raw])
            pool = np.column_stack([components @ directions, self.scaled[part][:, columns]])
            pool = np.asfortranarray(pool, np.float32)
            found = find_subsets(pool, residuals, spare, self.cells, self.rng)
            found = found or [tuple(d.coordinate for d in subset) for subset in subsets] or [(0,)]
            chosen = [found[place % len(found)] for place in range(spare)]
            for place, members in enumerate(chosen):
                subsets.append(cut_subset(pool, members, self.cells, chosen[:place].count(members)))
            values = np.pad(values, [(0, spare), (0, 0), (0, 0)])
        values[0] += smooth.bias
        windows = Windows.of(self.centre, projection / self.scale[:, None], subsets)
        return Design(windows, Tables(subsets, values))

    def _searched_columns(self) -> np.ndarray:
        """The columns that vary. Of very wide data, those that spread most."""
        spread = np.einsum("ij,ij->j", self.scaled, self.scaled)
        count = np.clip(np.count_nonzero(spread), 1, SEARCH_COLUMNS)
        return np.sort(np.argsort(-spread)[:count])

    def _table_problems(self, design: Design) -> tuple[Problem, Problem]:
        """On the training rows, and on the validation rows."""
        indexes = design.windows.indexes(self.rows, self.windows)
        return (
            design.tables.problem(indexes[self.training], self.targets[self.training]),
            design.tables.problem(indexes[self.validation], self.targets[self.validation]),
        )

    def _refit(self, design: Design, penalties: Sequence[float]) -> tuple[Windows, np.ndarray]:
        indexes = design.windows.indexes(self.rows, self.windows)
        coefficients = refit(design.tables.problem(indexes, self.targets), penalties)
        return design.windows, design.tables.values(coefficients)


def _centre_and_scale(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and its mean distance from it where it differs, outliers apart.

    Unlike a standard deviation, this scale does not blow up a column that is nearly always zero.
    """
    centre = np.median(rows, axis=0).astype(np.float64)
    distances = np.abs(rows - centre)
    counts = np.count_nonzero(distances, axis=0)
    middles = len(rows) - 1 - counts // 2
    typical = np.array([np.partition(d, m)[m] for d, m in zip(distances.T, middles, strict=True)])
    scale = np.minimum(distances, OUTLIER * typical).sum(axis=0) / np.maximum(counts, 1)
    return centre, np.where(scale > 1e-200, scale, 1.0)
