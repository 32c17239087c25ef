"""The integer job that every device's reconstruction computes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from quadir_hw.lookup.job import LookupJob, require_array, signed_bits

OUTPUT_BITS = 32
MAX_SHIFT = 31


@dataclass(frozen=True, eq=False)
class ReconstructJob(LookupJob):
    """Rows as int32 of shape (rows, columns): `(latent @ basis) >> shift`.

    `latent`, of shape (rows, rank), is the sums of the lookups. It and the product are exact, and
    the shift rounds toward minus infinity. Whatever the codes, `latent` fits int32 and every
    partial product fits int64; tables and a basis that could break this are refused.

    Scales stay on the host: one per latent coordinate, folded into the basis, and one per column.
    """

    basis: NDArray[np.int32]

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array("basis", self.basis, np.int32, ("rank", "columns"))
        if self.basis.shape[0] != self.rank or not self.columns:
            raise ValueError(
                f"the basis needs {self.rank} rows, one per latent coordinate, and at least one "
                f"column, got shape {self.basis.shape}"
            )
        if self.latent_bits > 32:
            raise ValueError(f"latent coordinates must fit 32 bits, these need {self.latent_bits}")
        if self.shift > MAX_SHIFT:
            raise ValueError(
                f"latent @ basis must fit {OUTPUT_BITS + MAX_SHIFT} bits, "
                f"this one could need {OUTPUT_BITS + self.shift}"
            )

    @property
    def rank(self) -> int:
        return self.tables.shape[0]

    @property
    def columns(self) -> int:
        return self.basis.shape[1]

    @cached_property
    def latent_peaks(self) -> NDArray[np.int64]:
        """For each latent coordinate, a bound on the magnitude of any sum of its lookups."""
        return np.abs(self.tables, dtype=np.int64).max(axis=2).sum(axis=1)

    @property
    def latent_bits(self) -> int:
        return signed_bits(self.latent_peaks)

    @property
    def basis_bits(self) -> int:
        return signed_bits(self.basis)

    @cached_property
    def shift(self) -> int:
        """The least shift at which the worst-case product fits the output."""
        # The bound can pass 2**63, so it is summed in halves and joined in Python's integers.
        high, low = np.divmod(np.abs(self.basis, dtype=np.int64), 1 << 16)
        peaks = ((self.latent_peaks @ high).astype(object) << 16) + self.latent_peaks @ low
        return max(int(peaks.max()).bit_length() + 1 - OUTPUT_BITS, 0)
