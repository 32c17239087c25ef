"""The integer job that every device's weighted sum computes."""

from dataclasses import dataclass

from quadir_hw.lookup.job import LookupJob, signed_bits


@dataclass(frozen=True, eq=False)
class WeightedSumJob(LookupJob):
    """The exact sums of the lookups, as int64 of shape (rows, vectors)."""

    @property
    def vectors(self) -> int:
        return self.tables.shape[0]

    @property
    def table_bits(self) -> int:
        """The narrowest signed entries that hold these tables."""
        return signed_bits(self.tables)
