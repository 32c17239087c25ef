"""The parameters of a weighted-sum bitstream."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

from quadir_hw.lookup.params import LookupParams, LookupShape, least_divisor, tree_levels
from quadir_hw.packet import WORD_BITS, ceil_div
from quadir_hw.timing import GearboxTiming
from quadir_hw.weighted_sum.job import WeightedSumJob

if TYPE_CHECKING:
    from amaranth.lib import wiring

MAX_VECTORS = 256


@dataclass(frozen=True, kw_only=True)
class WeightedSumParams(LookupParams):
    """Scores each row against `vectors` weight vectors, from tables of signed `table_bits`."""

    kernel: ClassVar[str] = "weighted_sum"

    vectors: int = 1
    table_bits: int = 18

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_range("vectors", 1, MAX_VECTORS)
        self._require_range("table_bits", 2, WORD_BITS)
        self._require_memory(self.lookup.memory_bits, "use fewer vectors or window_bits=4")

    def gateware(self) -> wiring.Component:
        from quadir_hw.weighted_sum.gateware import build

        return build(self)

    @property
    def sum_bits(self) -> int:
        """Width of the worst-case sum."""
        return self.table_bits + tree_levels(self.windows)

    @property
    def sum_bytes(self) -> int:
        """Size of each sum in a reply."""
        return 4 if self.sum_bits <= 32 else 8

    @property
    def result_bytes(self) -> int:
        """Size of one row's sums in a reply."""
        return self.vectors * self.sum_bytes

    @property
    def cycles_per_row(self) -> Fraction:
        """The busier port moves a full beat on every clock."""
        return Fraction(max(self.row_bytes, self.result_bytes), self.port_bytes)

    @property
    def lookup(self) -> LookupShape:
        """The least hardware that keeps up with the busier port."""
        busier_bytes = max(self.row_bytes, self.result_bytes)
        bytes_per_clock = ceil_div(self.row_bytes * self.port_bytes, busier_bytes)
        return LookupShape(
            row_bytes=self.row_bytes,
            window_bits=self.window_bits,
            vectors=self.vectors,
            table_bits=self.table_bits,
            sum_bits=self.sum_bits,
            rows=ceil_div(self.port_bytes, busier_bytes),
            slice_bytes=least_divisor(self.row_bytes, bytes_per_clock),
        )

    @property
    def output_gearbox(self) -> GearboxTiming:
        return GearboxTiming(self.lookup.rows * self.result_bytes, self.port_bytes)

    @property
    def latency(self) -> int:
        return self._latency_around(0, self.output_gearbox)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "cycles_per_row": float(self.cycles_per_row),
            "rows_per_group": self.lookup.rows,
            "slice_bytes": self.lookup.slice_bytes,
            "sum_bytes": self.sum_bytes,
            "memory_bits": self.lookup.memory_bits,
        }

    def require_fit(self, job: WeightedSumJob) -> None:
        """Refuse a job that this bitstream cannot run in one pass."""
        self._require_rows(job)
        self._require_at_least(vectors=job.vectors, table_bits=job.table_bits)
