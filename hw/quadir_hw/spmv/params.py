"""The parameters of one SpMV unit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar, Self

from quadir_hw.kernel import KernelParams
from quadir_hw.spmv.job import FORMATS
from quadir_hw.spmv.words import ENTRY_BITS, GAP_WIDTH_BITS, STEP_BITS, SUM_BITS, WIDEST_SLOT

if TYPE_CHECKING:
    from amaranth.lib import wiring

LARGEST_MEMORY = 1 << STEP_BITS


@dataclass(frozen=True, kw_only=True)
class SpmvParams(KernelParams):
    """One SpMV bitstream, which runs any matrix in any of its `formats`.

    `lanes` is the most nonzeros taken in a clock, `tile_columns` the entries of x held on chip,
    and `table_entries` the distinct values held on chip. Each left at 0 is sized to the port.
    """

    kernel: ClassVar[str] = "spmv"

    lanes: int = 0
    tile_columns: int = 0
    table_entries: int = 0
    formats: tuple[str, ...] = FORMATS

    def __post_init__(self) -> None:
        super().__post_init__()
        smallest_memory = 2 * self.entries_per_word
        for name, default, least, most in (
            ("lanes", self.port_bits // 16, self.word_bits // 64, self.word_bits // 16),
            ("tile_columns", 128 * self.port_bits, smallest_memory, LARGEST_MEMORY),
            ("table_entries", max(8 * self.port_bits, 1024), smallest_memory, LARGEST_MEMORY),
        ):
            value = self._integer(name) or default
            if not least <= value <= most or value.bit_count() != 1:
                raise ValueError(
                    f"{name} must be a power of two from {least} to {most} "
                    f"on a {self.port_bits}-bit port, got {value}"
                )
            object.__setattr__(self, name, value)
        if not self.formats or not set(self.formats) <= set(FORMATS):
            raise ValueError(f"formats must be one or more of {FORMATS}, got {self.formats!r}")
        object.__setattr__(self, "formats", tuple(f for f in FORMATS if f in self.formats))

    def gateware(self) -> wiring.Component:
        from quadir_hw.spmv.gateware.unit import spmv_unit

        return spmv_unit(self)

    def identity(self) -> tuple[int, ...]:
        mask = sum(1 << FORMATS.index(format) for format in self.formats)
        return (*super().identity()[:-1], mask)

    @classmethod
    def from_identity(cls, words: Sequence[int]) -> Self:
        *sizes, mask = words[: len(fields(cls))]
        formats = tuple(format for bit, format in enumerate(FORMATS) if mask >> bit & 1)
        return super().from_identity([*sizes, formats])  # type: ignore[list-item]

    @property
    def word_bits(self) -> int:
        """Bits decoded in a clock. The widest slot needs two beats of the narrowest port."""
        return max(self.port_bits, 64)

    @property
    def entries_per_word(self) -> int:
        return self.word_bits // ENTRY_BITS

    @property
    def diagonals(self) -> int:
        """Diagonals in one pass over the rows. A matrix with more takes further passes."""
        return self.word_bits // STEP_BITS

    @property
    def lane_bits(self) -> int:
        return self.lanes.bit_length() - 1

    @property
    def column_bits(self) -> int:
        return self.tile_columns.bit_length() - 1

    @property
    def word_header_bits(self) -> int:
        return self.lane_bits + GAP_WIDTH_BITS

    def slot_bits(self, count: int) -> int:
        """The width of each slot in a matrix word that holds `count` of them."""
        return min((self.word_bits - self.word_header_bits) // count, WIDEST_SLOT)

    @property
    def beats_per_line(self) -> int:
        """Sums leave in lines of one per lane."""
        return self.lanes * SUM_BITS // self.port_bits

    @property
    def datapath_latency(self) -> int:
        """Clocks to decode, gather, multiply, sum and route. Three networks grow with the lanes."""
        return 12 + 3 * self.lane_bits

    @property
    def queue_lines(self) -> int:
        """Lines of sums held for output: those in flight at a stall, and as many to hide it."""
        return 1 << (2 * self._lines_in_flight - 1).bit_length()

    @property
    def queue_threshold(self) -> int:
        """The input waits while this many lines are queued."""
        return self.queue_lines - self._lines_in_flight

    @property
    def _lines_in_flight(self) -> int:
        return self.datapath_latency + 4

    @property
    def latency(self) -> int:
        # The frame's two buffers, the sequencer and the queue.
        return self.datapath_latency + 5
