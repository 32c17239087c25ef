"""Orders the loads and the matrix words of one product, short of writing their bits."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir_hw.packet import ceil_div
from quadir_hw.spmv.formats import Run, Slots
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.slots import Coding, Words, fit_words, write_words
from quadir_hw.spmv.tables import tabulate
from quadir_hw.spmv.tiling import Tiles
from quadir_hw.spmv.words import MARK_BITS, STEP_BITS, Operation, control_word

LARGEST_BODY_BYTES = 1 << 31


class Load(NamedTuple):
    """Entries that fill the body from word `place` on."""

    place: int
    entries: NDArray


class Plan:
    """The body of one request: `length` words, of which `vector_words` carry x."""

    def __init__(
        self, params: SpmvParams, format: str, tiles: Tiles, runs: list[Run], slots: Slots
    ) -> None:
        self._params, self._tiles, self._runs, self._slots = params, tiles, runs, slots
        self._coding = Coding(
            np.array([params.slot_bits(count) for count in range(1, params.lanes + 1)]),
            params.lane_bits,
            params.column_bits,
            MARK_BITS[format],
            has_gaps=format != "dia",
        )
        self.format = format
        self.length = self.vector_words = 0
        self.vector_loads: list[Load] = []  # whose entries are positions in x
        self._fixed_loads: list[Load] = []

        self._tables = tabulate(slots.values, params.table_entries)
        cuts, self._tabled, self._words = self._choose_segments()
        self._places = self._order_segments(cuts)

        first_slots = np.cumsum(self._words.counts, dtype=np.int64) - self._words.counts
        self._ends = slots.ends
        if format == "coo":
            # The unit compares rows only within a word, so every word ends a sum.
            self._ends = slots.ends.copy()
            self._ends[first_slots - 1] = True
        sums = np.add.reduceat(self._ends.view(np.uint8), first_slots, dtype=np.uint8)
        self.sums_per_word = np.zeros(self.length, np.uint8)
        self.sums_per_word[self._places] = sums

    def rows_of_sums(self) -> NDArray[np.int32]:
        """The row to which each sum of the reply belongs."""
        return self._slots.rows[np.flatnonzero(self._ends)]

    def sums(self, x: NDArray[np.int32]) -> NDArray[np.int64]:
        """The sums that the reply will hold."""
        slots, tiles = self._slots, self._tiles
        run_sizes = np.diff([*(run.start for run in self._runs), len(slots.values)])
        origins = np.array([run.tile * tiles.width for run in self._runs], np.int64)
        # Only DIA's padding can lie past the last column.
        entries = x[tiles.sources].take(origins.repeat(run_sizes) + slots.columns, mode="clip")
        starts = np.flatnonzero(np.roll(self._ends, 1))
        return np.add.reduceat(slots.values * entries.astype(np.int64), starts)

    def body(self) -> NDArray[np.uint8]:
        """The bytes of the body, with zeros in place of x."""
        word_bytes = self._params.word_bits // 8
        body = np.zeros(self.length * word_bytes, np.uint8)
        for place, entries in self._fixed_loads:
            body[place * word_bytes :][: entries.nbytes] = entries.view(np.uint8)
        limbs = body.view(np.uint64).reshape(-1, word_bytes // 8)
        contents = self._slots, self._tables.indexes
        write_words(self._coding, *contents, self._words, self._tabled, self._places, limbs)
        return body

    def _choose_segments(self) -> tuple[NDArray[np.int64], NDArray[np.bool_], Words]:
        """Cut the slots where a run or a table starts. A block gets a table if that saves words."""
        params, block_starts = self._params, self._tables.starts
        run_starts = np.array([*(run.start for run in self._runs), block_starts[-1]], np.int64)
        cuts = np.union1d(run_starts, block_starts)
        block_cuts = np.searchsorted(cuts, block_starts)
        tables = map(self._table, range(len(block_starts) - 1))
        table_words = [1 + ceil_div(len(table), params.entries_per_word) for table in tables]

        words = self._fit(cuts, np.zeros(len(cuts) - 1, dtype=bool))
        worth = np.diff(words.starts[block_cuts]) - table_words
        # A table cannot pay if even words that fill every lane would be too many.
        pays = np.diff(block_starts) < worth * params.lanes
        if pays.any():
            indexed = self._fit(cuts, np.ones(len(cuts) - 1, dtype=bool))
            pays = np.diff(indexed.starts[block_cuts]) < worth
            words = indexed if pays.all() else words
        if len(pays) > 1 and not pays.all():
            # Neighbours that have no table share a segment.
            cuts = np.union1d(run_starts, block_starts[:-1][pays | np.roll(pays, 1)])
            tabled = pays[np.searchsorted(block_starts, cuts[:-1], side="right") - 1]
            return cuts, tabled, self._fit(cuts, tabled)
        return cuts, np.full(len(cuts) - 1, pays.all()), words

    def _fit(self, cuts: NDArray[np.int64], tabled: NDArray[np.bool_]) -> Words:
        return fit_words(self._coding, self._slots, self._tables.indexes, cuts, tabled)

    def _table(self, block: int) -> NDArray[np.int32]:
        capacity = self._params.table_entries
        return self._tables.entries[block * capacity : (block + 1) * capacity]

    def _order_segments(self, cuts: NDArray[np.int64]) -> NDArray[np.int64]:
        """Put each load before the first segment that needs it. Return each matrix word's place."""
        blocks = {start: block for block, start in enumerate(self._tables.starts.tolist())}
        places = np.arange(len(self._words.counts))
        tile = None
        for segment, start in enumerate(cuts[:-1].tolist()):
            run = self._runs[bisect_right(self._runs, start, key=lambda run: run.start) - 1]
            if run.tile != tile:
                tile = run.tile
                sources = self._tiles.sources_of(tile)
                words = ceil_div(len(sources), self._params.entries_per_word)
                self.vector_loads.append(Load(self._add(Operation.VECTOR, words), sources))
                self.vector_words += words
            if self._tabled[segment] and start in blocks:
                self._add_load(Operation.TABLE, self._table(blocks[start]))
            column = int(self._slots.columns[start])
            if run.steps is not None:
                column -= int(run.steps[(start - run.start) % run.width])
                if start == run.start:
                    self._add_load(Operation.DIAGONALS, run.steps.astype(f"<u{STEP_BITS // 8}"))
            first, stop = self._words.starts[segment : segment + 2].tolist()
            place = self._add(
                Operation[self.format.upper()],
                stop - first,
                tabled=int(self._tabled[segment]),
                last_slot=run.width - 1,
                column=column % self._tiles.width,
            )
            places[first:stop] += place - first
        return places

    def _add(self, operation: Operation, words: int, **fields: int) -> int:
        """Append a segment, and return the place of its first data word."""
        control = control_word(operation=operation, words=words, **fields)
        self._fixed_loads.append(Load(self.length, np.array([control], "<u8")))
        self.length += 1 + words
        if self.length * self._params.word_bits > 8 * LARGEST_BODY_BYTES:
            raise ValueError(
                f"the matrix needs over {LARGEST_BODY_BYTES >> 30} GiB as {self.format}, "
                "which is the limit for one product; split it by rows"
            )
        return self.length - words

    def _add_load(self, operation: Operation, entries: NDArray) -> None:
        words = ceil_div(8 * entries.nbytes, self._params.word_bits)
        self._fixed_loads.append(Load(self._add(operation, words), entries))
