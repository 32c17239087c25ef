"""The parameters of a reconstruction bitstream."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar, Self

from quadir_hw.lookup.params import LookupParams, LookupShape, least_divisor, tree_levels
from quadir_hw.packet import WORD_BITS, WORD_BYTES, ceil_div
from quadir_hw.reconstruct.folding import Fold, choose_fold
from quadir_hw.reconstruct.job import MAX_SHIFT, OUTPUT_BITS, ReconstructJob
from quadir_hw.timing import QUEUE_LATENCY, GearboxTiming

if TYPE_CHECKING:
    from amaranth.lib import wiring

MAX_RANK = 1024
MAX_COLUMNS = 65536
MAX_MULTIPLIERS = 16384
DSP_BITS = 18


@dataclass(frozen=True, kw_only=True)
class ReconstructParams(LookupParams):
    """Turns codes into rows of up to `max_columns`, through up to `max_rank` latent coordinates.

    `multipliers` is a budget, of which `fold.multipliers` are built. Left as `None`, it becomes
    as many as a full output beat on every clock needs.
    """

    kernel: ClassVar[str] = "reconstruct"

    max_rank: int
    max_columns: int
    latent_bits: int = DSP_BITS
    basis_bits: int = DSP_BITS
    multipliers: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_range("max_rank", 1, MAX_RANK)
        self._require_range("max_columns", 1, MAX_COLUMNS)
        self._require_range("latent_bits", 2, WORD_BITS)
        self._require_range("basis_bits", 2, WORD_BITS)
        if self.multipliers is None:
            object.__setattr__(self, "multipliers", self.fold.multipliers)
        self._require_range("multipliers", 1, 2**WORD_BITS - 1)
        self._require_memory(self.memory_bits, "fit the codec with a smaller max_rank")

    @classmethod
    def for_job(cls, job: ReconstructJob, **settings: Any) -> Self:
        """The smallest bitstream that runs `job`, but for the given `settings`."""
        least: dict[str, Any] = {
            "row_bytes": job.row_bytes,
            "window_bits": job.window_bits,
            "max_rank": job.rank,
            "max_columns": job.columns,
            "latent_bits": max(job.latent_bits, DSP_BITS),
            "basis_bits": max(job.basis_bits, DSP_BITS),
        }
        params = cls(**least | settings)
        params.require_fit(job)
        return params

    def gateware(self) -> wiring.Component:
        from quadir_hw.reconstruct.gateware import build

        return build(self)

    @property
    def fold(self) -> Fold:
        budget = MAX_MULTIPLIERS if self.multipliers is None else self.multipliers
        return choose_fold(
            self.max_rank,
            self.max_columns,
            port_cycles=self._port_cycles(self.max_columns),
            budget=min(budget, MAX_MULTIPLIERS),
        )

    @property
    def basis_depth(self) -> int:
        return self.fold.steps(self.max_rank, self.max_columns)

    @property
    def basis_words(self) -> int:
        return self.fold.lanes * self.fold.depth

    def sent_columns(self, columns: int) -> int:
        """The columns of each row in a reply. Rows that go side by side are padded with zeros."""
        return columns if self.fold.rows == 1 else self.max_columns

    @property
    def lookup(self) -> LookupShape:
        """The least hardware that keeps up with the multipliers and the ports."""
        cycles = max(self.basis_depth, int(self._port_cycles(self.max_columns)))
        return LookupShape(
            row_bytes=self.row_bytes,
            window_bits=self.window_bits,
            vectors=self.max_rank,
            table_bits=self.latent_bits,
            sum_bits=self.latent_bits,
            rows=self.fold.rows,
            slice_bytes=least_divisor(self.row_bytes, ceil_div(self.row_bytes, cycles)),
        )

    @property
    def sum_bits(self) -> int:
        """Width of the worst-case product of any job that fits."""
        product_bits = self.latent_bits + self.basis_bits - 1
        return min(product_bits + tree_levels(self.max_rank), OUTPUT_BITS + MAX_SHIFT)

    @property
    def max_shift(self) -> int:
        return max(self.sum_bits - OUTPUT_BITS, 0)

    @property
    def memory_bits(self) -> int:
        return self.lookup.memory_bits + self.basis_depth * self.basis_words * self.basis_bits

    @property
    def load_bytes(self) -> int:
        return super().load_bytes + self._image_bytes(self.basis_depth, self.basis_words)

    def cycles_per_row(self, rank: int | None = None, columns: int | None = None) -> Fraction:
        """Exact, in a long stream, for a job of this size; by default the largest."""
        rank, columns = rank or self.max_rank, columns or self.max_columns
        steps = max(self.fold.steps(rank, columns), self.lookup.steps)
        return max(self._port_cycles(self.sent_columns(columns)), Fraction(steps, self.fold.rows))

    @property
    def busy(self) -> Fraction:
        """The share of multiplier clocks that do useful work on the largest job."""
        return self.max_rank * self.max_columns / (self.fold.multipliers * self.cycles_per_row())

    @property
    def array_latency(self) -> int:
        """Clocks from a column's last step to its value: read, product, tree, total, shift."""
        return 2 + 1 + tree_levels(self.fold.depth) + 1 + 1

    @property
    def output_gearbox(self) -> GearboxTiming:
        lanes, _, rows = self.fold
        uneven = lanes > 1 and rows == 1
        return GearboxTiming(rows * lanes, self.port_bytes // WORD_BYTES, uneven)

    @property
    def latency(self) -> int:
        """Clocks from the beat that completes a row to the row's first columns."""
        first_columns = ceil_div(self.max_rank, self.fold.depth) - 1 + self.array_latency
        return self._latency_around(first_columns + QUEUE_LATENCY, self.output_gearbox)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "cycles_per_row": float(self.cycles_per_row()),
            "rows_per_group": self.fold.rows,
            "lanes": self.fold.lanes,
            "depth": self.fold.depth,
            "multipliers_built": self.fold.multipliers,
            "multipliers_busy": float(self.busy),
            "max_shift": self.max_shift,
            "slice_bytes": self.lookup.slice_bytes,
            "memory_bits": self.memory_bits,
        }

    def require_fit(self, job: ReconstructJob) -> None:
        """Refuse a job that this bitstream cannot run."""
        self._require_rows(job)
        if job.rank > self.max_rank:
            raise ValueError(
                f"the codec has rank {job.rank} and the bitstream holds {self.max_rank}; "
                f"fit the codec with max_rank={self.max_rank}, or generate a larger bitstream"
            )
        self._require_at_least(
            max_columns=job.columns, latent_bits=job.latent_bits, basis_bits=job.basis_bits
        )

    def _port_cycles(self, columns: int) -> Fraction:
        return Fraction(max(columns * WORD_BYTES, self.row_bytes), self.port_bytes)
