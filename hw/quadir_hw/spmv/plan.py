"""Orders the loads and the matrix words of one product, short of writing their bits."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir_hw.spmv.formats import Slots
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.slots import Coding, Contents, fit_words, write_words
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

    def __init__(self, params: SpmvParams, format: str, tiles: Tiles, slots: Slots) -> None:
        self._params = params
        self._coding = Coding(
            np.array([params.slot_bits(count) for count in range(1, params.lanes + 1)]),
            params.lane_bits,
            params.column_bits,
            MARK_BITS[format],
            format != "dia",
        )
        self.format = format
        self.length = self.vector_words = 0
        self.vector_loads: list[Load] = []  # whose entries are positions in x
        self._fixed_loads: list[Load] = []

        self._tables = tabulate(slots.values, params.table_entries)
        self._contents = Contents(
            slots.rows, slots.columns, slots.values, self._tables.indexes, slots.ends
        )
        cuts, self._tabled = self._choose_segments([run.start for run in slots.runs])
        self._words = fit_words(self._coding, self._contents, cuts, self._tabled)
        self._places = self._order_segments(tiles, slots, cuts)

        word_starts = np.cumsum(self._words.counts, dtype=np.int64) - self._words.counts
        self._ends = slots.ends
        if format == "coo":
            # The unit compares rows only within a word, so every word ends a sum.
            self._ends = slots.ends.copy()
            self._ends[word_starts - 1] = True
        self.sums_per_word = np.zeros(self.length, np.uint8)
        self.sums_per_word[self._places] = np.add.reduceat(
            self._ends.view(np.uint8), word_starts, dtype=np.uint8
        )

    def rows_of_sums(self) -> NDArray[np.int32]:
        """The row to which each sum of the reply belongs."""
        return self._contents.rows[self._ends]

    def body(self) -> NDArray[np.uint8]:
        """The bytes of the body, with zeros in place of x."""
        word_bytes = self._params.word_bits // 8
        body = np.zeros(self.length * word_bytes, np.uint8)
        for place, entries in self._fixed_loads:
            body[place * word_bytes :][: entries.nbytes] = entries.view(np.uint8)
        limbs = body.view(np.uint64).reshape(-1, word_bytes // 8)
        write_words(self._coding, self._contents, self._words, self._tabled, self._places, limbs)
        return body

    def _choose_segments(
        self, run_starts: list[int]
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Cut the slots where a run or a table starts. A block gets a table if that saves words."""
        block_starts = self._tables.starts[:-1]
        run_cuts = np.array([*run_starts, len(self._contents.values)], np.int64)
        cuts = np.union1d(run_cuts, self._tables.starts)
        block_cuts = np.searchsorted(cuts, self._tables.starts)
        direct, indexed = (
            np.diff(fit_words(self._coding, self._contents, cuts, choice).starts[block_cuts])
            for choice in (np.zeros(len(cuts) - 1, dtype=bool), np.ones(len(cuts) - 1, dtype=bool))
        )
        sizes = np.array([len(self._table(block)) for block in range(len(block_starts))], np.int64)
        pays = indexed + 1 + -(-sizes // self._params.entries_per_word) < direct

        needed = pays | np.roll(pays, 1)  # neighbours with no table share a segment
        cuts = np.union1d(run_cuts, block_starts[needed])
        return cuts, pays[np.searchsorted(block_starts, cuts[:-1], side="right") - 1]

    def _table(self, block: int) -> NDArray[np.int32]:
        capacity = self._params.table_entries
        return self._tables.entries[block * capacity : (block + 1) * capacity]

    def _order_segments(self, tiles: Tiles, slots: Slots, cuts: NDArray) -> NDArray[np.int64]:
        """Put each load before the first segment that needs it. Return each matrix word's place."""
        run_starts = [run.start for run in slots.runs]
        blocks = {start: block for block, start in enumerate(self._tables.starts.tolist())}
        places = np.arange(len(self._words.counts))
        tile = None
        for segment, start in enumerate(cuts[:-1].tolist()):
            run = slots.runs[bisect_right(run_starts, start) - 1]
            if run.tile != tile:
                tile = run.tile
                sources = tiles.sources_of(tile)
                words = -(-len(sources) // self._params.entries_per_word)
                self.vector_loads.append(Load(self._add(Operation.VECTOR, words), sources))
                self.vector_words += words
            if self._tabled[segment] and start in blocks:
                self._add_load(Operation.TABLE, self._table(blocks[start]))
            column = int(slots.columns[start])
            if run.steps is not None:
                column -= int(run.steps[(start - run.start) % run.width])
                if start == run.start:
                    self._add_load(Operation.DIAGONALS, run.steps.astype(f"<u{STEP_BITS // 8}"))
            first, stop = self._words.starts[segment : segment + 2].tolist()
            place = self._add(
                Operation[self.format.upper()],
                stop - first,
                tabled=int(self._tabled[segment]),
                last_slot=int(run.width) - 1,
                column=column % tiles.width,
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
        words = -(-8 * entries.nbytes // self._params.word_bits)
        self._fixed_loads.append(Load(self._add(operation, words), entries))
