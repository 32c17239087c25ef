"""From a codec to the reconstruction kernel's integer tables and basis."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadir.codecs.decoder import Decoder
from quadir.scoring import (
    ScaledTables,
    centre_and_reach,
    checked_codes,
    fitted_form,
    largest_entry,
    least_bits,
    one_blas_thread,
)
from quadir_hw.reconstruct.job import MAX_SHIFT, OUTPUT_BITS, ReconstructJob


@dataclass(frozen=True, eq=False)
class RowTables(ScaledTables):
    """A codec in fixed point: `row = ((latent @ basis) >> shift) * scale + offset`.

    `latent` is the sum of each window's table entry. It and the basis have `word_bits` bits.
    """

    basis: NDArray[np.int32]
    word_bits: int

    @classmethod
    @one_blas_thread()
    def from_codec(cls, codec: Decoder) -> RowTables:
        """Round the codec to the least width that adds at most 1% to its squared error."""
        form = fitted_form(codec)
        entries = form.latent_tables().transpose(2, 0, 1)
        centre, reach = centre_and_reach(entries)
        # Each latent coordinate, then each column of the basis, is scaled to lie within ±1.
        span = reach.sum(axis=1)
        entries -= centre[:, :, None]
        entries /= _nonzero(span)[:, None, None]
        factors = span[:, None] * form.basis
        peak = np.abs(factors).max(axis=0)

        bits = _word_bits(codec, entries, factors)
        limit = float(largest_entry(bits))
        # Every window may round up by a half, and their sum must still fit.
        latent_limit = limit - form.windows / 2
        entries *= latent_limit
        tables = np.rint(entries, out=entries).astype(np.int32, order="C")
        basis = np.rint(factors / _nonzero(peak) * limit).astype(np.int32)

        shift = ReconstructJob(tables, np.empty((0, form.row_bytes), np.uint8), basis).shift
        unit = peak / (limit * latent_limit)
        # The kernel's shift rounds down, so the offset puts back what it drops on average.
        offset = form.mean + centre.sum(axis=1) @ form.basis + unit * (2.0**shift - 1) / 2
        return cls(tables, unit * 2.0**shift, offset, basis, bits)

    def job(self, codes: ArrayLike) -> ReconstructJob:
        return ReconstructJob(self.tables, checked_codes(codes, self.row_bytes), self.basis)


def _word_bits(codec: Decoder, entries: NDArray[np.float64], factors: NDArray[np.float64]) -> int:
    """The least width for plain rows, and also for the units that the codec was fitted in."""
    # Rounding an entry moves a row along one basis vector; rounding the basis moves one column.
    along_basis = np.sqrt(entries.any(axis=2).sum(axis=1))[:, None] * factors
    latent_energy = entries.var(axis=2).sum() + np.square(entries.mean(axis=2).sum(axis=1)).sum()
    along_column = np.sqrt(latent_energy) * np.abs(factors).max(axis=0)

    noise, error = [], []
    for units in (np.ones(factors.shape[1]), codec.emphasis_):
        if units is not None:
            apply = np.multiply if units.ndim == 1 else np.matmul
            parts = apply(along_basis, units), units.T * along_column
            noise.append(np.hypot(*map(np.linalg.norm, parts)) / np.sqrt(12))
            error.append(np.linalg.norm(apply(codec.error_sketch_, units)))
    # A sum of `rank` products of two words must fit the kernel's accumulator.
    widest = (OUTPUT_BITS + MAX_SHIFT + 1 - len(factors).bit_length()) // 2
    return min(int(least_bits(noise, error).max()), widest)


def _nonzero(divisors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(divisors > 0, divisors, 1.0)
