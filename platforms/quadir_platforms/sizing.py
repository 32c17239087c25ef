"""The fastest design of a dense kernel that a board can hold and feed, and what limits it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.packet import WORD_BYTES
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms.fitting import NAMES, shortfall
from quadir_platforms.flows import Board
from quadir_platforms.links import rows_per_second

DenseParams = WeightedSumParams | ReconstructParams

LINK, RETURN_TRAFFIC, CLOCK = "link", "return traffic", "clock"
# Rates this close count as equal, and the smaller design wins.
_SAME_RATE = 0.999


@dataclass(frozen=True)
class Design:
    """`limit` is `LINK`, `RETURN_TRAFFIC`, `CLOCK`, or the resources that a faster design lacks.

    `bytes_in` and `bytes_out` cross the link for each row. Rates are in rows per second.
    """

    params: DenseParams
    bytes_in: int
    bytes_out: int
    link_rate: float
    kernel_rate: float
    limit: str

    @property
    def rate(self) -> float:
        return min(self.link_rate, self.kernel_rate)

    @property
    def is_short_of_resources(self) -> bool:
        return self.limit not in (LINK, RETURN_TRAFFIC, CLOCK)


def fastest_design(board: Board, job: DenseParams, *, on_chip: bool = False) -> Design | None:
    """`job` with the port and folding that suit the board. With `on_chip`, no result goes back."""
    bytes_in, bytes_out = job.row_bytes, 0 if on_chip else _result_bytes(job)
    if board.baud:
        link_rate = board.link_rate / (bytes_in + bytes_out)
    else:
        link_rate = rows_per_second(board.link_rate, bytes_in, bytes_out)
    link_limit = RETURN_TRAFFIC if bytes_out > bytes_in else LINK

    best: Design | None = None
    lacking: dict[float, list[str]] = {}
    for params in _candidates(board, job, link_rate):
        rate = _kernel_rate(board, params)
        if best and _SAME_RATE * min(rate, link_rate) <= best.rate:
            continue
        if short := shortfall(board, params):
            lacking.setdefault(min(rate, link_rate), [NAMES[name] for name in short])
        else:
            limit = link_limit if rate >= _SAME_RATE * link_rate else CLOCK
            best = Design(params, bytes_in, bytes_out, link_rate, rate, limit)
            if limit != CLOCK:
                return best
    if best and (faster := [rate for rate in lacking if _SAME_RATE * rate > best.rate]):
        return replace(best, limit=" and ".join(lacking[min(faster)]))
    return best


def _result_bytes(job: DenseParams) -> int:
    return job.result_bytes if isinstance(job, WeightedSumParams) else WORD_BYTES * job.max_columns


def _kernel_rate(board: Board, params: DenseParams) -> float:
    if isinstance(params, WeightedSumParams):
        return 1e6 * board.clock_mhz / params.cycles_per_row
    return 1e6 * board.clock_mhz / params.cycles_per_row()


def _candidates(board: Board, job: DenseParams, link_rate: float) -> Iterator[DenseParams]:
    """Smallest first, so that nothing larger is chosen unless it is faster."""
    for port_bits in PORT_WIDTHS:
        with suppress(ValueError):  # more memory than any kernel has
            if isinstance(job, WeightedSumParams):
                yield replace(job, port_bits=port_bits)
            else:
                full = replace(job, port_bits=port_bits, multipliers=None)
                yield from _foldings(board, full, link_rate)


def _foldings(board: Board, full: ReconstructParams, link_rate: float) -> list[ReconstructParams]:
    """The fewest multipliers that keep up with the link and the port, and the most that fit."""

    def folded(budget: int) -> ReconstructParams:
        return replace(full, multipliers=budget)

    def first(budgets: range, holds: Callable[[ReconstructParams], object]) -> int:
        return budgets.start + bisect_left(budgets, True, key=lambda n: bool(holds(folded(n))))

    goal = _SAME_RATE * min(link_rate, _kernel_rate(board, full))
    least = ceil(full.max_rank * full.max_columns * goal / (1e6 * board.clock_mhz))
    budgets = range(least, min(2 * least, full.fold.multipliers))
    enough = first(budgets, lambda params: _kernel_rate(board, params) >= goal)
    if not shortfall(board, folded(enough)) or shortfall(board, folded(1)):
        return [folded(enough)]
    too_many = first(range(2, enough), partial(shortfall, board))
    return [folded(too_many - 1), folded(too_many), folded(enough)]
