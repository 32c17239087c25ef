"""Packs a matrix once, then makes a request for each x and reads y from its reply."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir_hw.link import Reply, Request
from quadir_hw.packet import BLOCK_BYTES, Command, make_request, padded_bytes, read_results
from quadir_hw.spmv.cycles import count_cycles
from quadir_hw.spmv.formats import TooManySlots, lay_out
from quadir_hw.spmv.job import FORMATS, IntegerMatrix, PaddingError
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.plan import Plan
from quadir_hw.spmv.tiling import Tiles


class Cost(NamedTuple):
    """What one product takes.

    `stream_bytes` is the whole request but for x: headers, tables and padding all count.
    `cycles` runs from the first beat in to the last beat out, when the link never stalls.
    """

    format: str
    stream_bytes: int
    cycles: int


class PackedMatrix:
    """A request with a gap for x, and the row to which each sum of its reply belongs."""

    def __init__(self, params: SpmvParams, shape: tuple[int, int], plan: Plan, cost: Cost) -> None:
        self.params, self.shape = params, shape
        self.format, self.stream_bytes, self.cycles = cost
        self._vector_loads = plan.vector_loads
        self._rows = plan.rows_of_sums()
        # The unit ends every reply by completing a line, even one that it had not begun.
        self._result_bytes = 8 * params.lanes * (len(self._rows) // params.lanes + 1)
        self._blank = make_request(Command.RUN, plan.body(), result_bytes=self._result_bytes)

    def request(self, x: NDArray[np.int32]) -> Request:
        if x.dtype != np.int32 or x.shape != self.shape[1:]:
            raise ValueError(
                f"x must be int32 with shape {self.shape[1:]}, got {x.dtype} with shape {x.shape}"
            )
        # A copy, so that a link may hold several requests at once.
        data = self._blank.data.copy()
        entries = data[BLOCK_BYTES:].view(np.int32)
        for place, sources in self._vector_loads:
            entries[place * self.params.entries_per_word :][: len(sources)] = x[sources]
        return self._blank._replace(data=data)

    def unpack(self, reply: Reply) -> NDArray[np.int64]:
        sums = read_results(self.params, reply, self._result_bytes).view(np.int64)
        y = np.zeros(self.shape[0], np.int64)
        np.add.at(y, self._rows, sums[: len(self._rows)])
        return y


def pack(params: SpmvParams, matrix: IntegerMatrix, format: str = "auto") -> PackedMatrix:
    """`"auto"` takes the format with the fewest cycles, and of those the fewest bytes."""
    return PackedMatrix(params, matrix.shape, *_choose(params, matrix, format))


def estimate(params: SpmvParams, matrix: IntegerMatrix, format: str = "auto") -> Cost:
    """The exact cost of what `pack` would make, without making it."""
    return _choose(params, matrix, format)[1]


def _choose(params: SpmvParams, matrix: IntegerMatrix, format: str) -> tuple[Plan, Cost]:
    if format not in ("auto", *FORMATS):
        raise ValueError(f"format must be auto or one of {FORMATS}, got {format!r}")
    if format not in ("auto", *params.formats):
        raise ValueError(f"this unit was built without {format}; it has {params.formats}")

    compact = Tiles.cut(matrix, params.tile_columns, drop_empty_columns=True)
    has_empty_columns = len(compact.sources) < matrix.shape[1]
    options: list[tuple[Plan, Cost]] = []
    refusals = []
    for candidate in params.formats if format == "auto" else (format,):
        tiles = compact
        if candidate == "dia" and has_empty_columns:
            tiles = Tiles.cut(matrix, params.tile_columns, drop_empty_columns=False)
        most_slots = options[0][1].cycles * params.lanes if options else np.inf
        try:
            layout = lay_out(tiles, candidate, params.diagonals, most_slots)
        except TooManySlots:
            continue
        except PaddingError as refusal:
            refusals.append(refusal)
            continue
        plan = Plan(params, candidate, tiles, *layout)
        options.append((plan, _cost(params, plan)))
        options = [min(options, key=lambda option: (option[1].cycles, option[1].stream_bytes))]
    if not options:
        raise refusals[0]
    return options[0]


def _cost(params: SpmvParams, plan: Plan) -> Cost:
    word_bytes = params.word_bits // 8
    request_bytes = BLOCK_BYTES + padded_bytes(plan.length * word_bytes)
    stream_bytes = request_bytes - plan.vector_words * word_bytes
    return Cost(plan.format, stream_bytes, count_cycles(params, plan.sums_per_word))
