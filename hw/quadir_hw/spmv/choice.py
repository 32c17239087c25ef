"""What a product costs in each format, and the choice among them."""

from typing import NamedTuple

import numpy as np

from quadir_hw.packet import BLOCK_BYTES, padded_bytes
from quadir_hw.spmv.cycles import count_cycles
from quadir_hw.spmv.formats import TooManySlots, lay_out
from quadir_hw.spmv.job import FORMATS, IntegerMatrix, PaddingError
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.plan import Plan
from quadir_hw.spmv.tiling import Tiles

_NEGLIGIBLE = 0.001


class Cost(NamedTuple):
    """What one product takes.

    `stream_bytes` is the whole request but for x: headers, tables and padding all count.
    `cycles` runs from the first beat in to the last beat out, when the link never stalls.
    """

    format: str
    stream_bytes: int
    cycles: int


class Choice(NamedTuple):
    plan: Plan
    cost: Cost


def choose(params: SpmvParams, matrix: IntegerMatrix, format: str) -> Choice:
    """`"auto"` takes the format with the fewest cycles, and of those the fewest bytes."""
    if format not in ("auto", *FORMATS):
        raise ValueError(f"format must be auto or one of {FORMATS}, got {format!r}")
    if format not in ("auto", *params.formats):
        raise ValueError(f"this unit was built without {format}; it has {params.formats}")

    compact = Tiles.cut(matrix, params.tile_columns, drop_empty_columns=True)
    best: Choice | None = None
    refusals = []
    for candidate in params.formats if format == "auto" else (format,):
        # COO is CSR with wider slots, so it could save only the clocks that CSR waits to send sums.
        if candidate == "coo" and best and _share_waiting(params, best) < _NEGLIGIBLE:
            continue
        tiles = compact
        if candidate == "dia" and len(compact.sources) < matrix.shape[1]:
            tiles = Tiles.cut(matrix, params.tile_columns, drop_empty_columns=False)
        most_slots = (best.cost.cycles - best.plan.vector_words) * params.lanes if best else np.inf
        try:
            layout = lay_out(tiles, candidate, params.diagonals, most_slots)
        except TooManySlots:
            continue
        except PaddingError as refusal:
            refusals.append(refusal)
            continue
        choice = _priced(params, Plan(params, candidate, tiles, *layout))
        best = min(best or choice, choice, key=lambda c: (c.cost.cycles, c.cost.stream_bytes))
    if not best:
        raise refusals[0]
    return best


def _priced(params: SpmvParams, plan: Plan) -> Choice:
    word_bytes = params.word_bits // 8
    request_bytes = BLOCK_BYTES + padded_bytes(plan.length * word_bytes)
    stream_bytes = request_bytes - plan.vector_words * word_bytes
    return Choice(plan, Cost(plan.format, stream_bytes, count_cycles(params, plan.sums_per_word)))


def _share_waiting(params: SpmvParams, choice: Choice) -> float:
    without_sums = count_cycles(params, np.zeros_like(choice.plan.sums_per_word))
    return 1 - without_sums / choice.cost.cycles
