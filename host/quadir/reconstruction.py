"""From a codec to the reconstruction kernel's integer tables and basis."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadir.codecs.decoder import Decoder
from quadir.codecs.quality import emphasised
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
        # Most windows touch few latent coordinates. `entries` has a row for each pair that touch.
        window = np.repeat(np.arange(form.windows), np.diff(form.spans).ravel())
        axis = np.concatenate([np.arange(*span) for span in form.spans])
        per_axis = partial(np.bincount, axis, minlength=form.rank)
        entries = form.entries.T.astype(np.float64)
        centre, reach = centre_and_reach(entries)
        # Each latent coordinate, then each column of the basis, is scaled to lie within ±1.
        span = per_axis(reach)
        entries -= centre[:, None]
        entries /= _nonzero(span)[axis, None]
        factors = span[:, None] * form.basis
        peak = np.abs(factors).max(axis=0)

        energy = entries.var(axis=1).sum() + np.square(per_axis(entries.mean(axis=1))).sum()
        # Rounding an entry moves a row along one basis vector; rounding the basis moves one column.
        along_basis = np.sqrt(per_axis(reach > 0))[:, None] * factors
        bits = _word_bits(codec, along_basis, np.sqrt(energy) * peak)

        limit = float(largest_entry(bits))
        # Every window may round up by a half, and their sum must still fit.
        latent_limit = limit - form.windows / 2
        tables = np.zeros((form.rank, form.windows, form.levels), np.int32)
        tables[axis, window] = np.rint(entries * latent_limit)
        basis = np.rint(factors / _nonzero(peak) * limit).astype(np.int32)

        shift = ReconstructJob(tables, np.empty((0, form.row_bytes), np.uint8), basis).shift
        unit = peak / (limit * latent_limit)
        # The kernel's shift rounds down, so the offset puts back what it drops on average.
        offset = form.mean + per_axis(centre) @ form.basis + unit * (2.0**shift - 1) / 2
        return cls(tables, unit * 2.0**shift, offset, basis, bits)

    def job(self, codes: ArrayLike) -> ReconstructJob:
        return ReconstructJob(self.tables, checked_codes(codes, self.row_bytes), self.basis)


def _word_bits(codec: Decoder, along_basis: NDArray, along_column: NDArray) -> int:
    """The least width for plain rows, and also for the units that the codec was fitted in."""
    noise, error = [], []
    for units in (np.ones_like(along_column), codec.emphasis_):
        if units is not None:
            parts = emphasised(along_basis, units), units.T * along_column
            noise.append(np.sqrt(sum(np.square(part).sum() for part in parts) / 12))
            error.append(np.linalg.norm(emphasised(codec.error_sketch_, units)))
    # A sum of `rank` products of two words must fit the kernel's accumulator.
    widest = (OUTPUT_BITS + MAX_SHIFT + 1 - len(along_basis).bit_length()) // 2
    return min(int(least_bits(noise, error).max()), widest)


def _nonzero(divisors: NDArray) -> NDArray[np.float64]:
    return np.where(divisors > 0, divisors, 1.0)
