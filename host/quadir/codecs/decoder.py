"""The part of a fitted codec that decoding and scoring need. It imports only NumPy."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quadir.codecs.checks import as_codes, as_weights, check_finite, chunks
from quadir.codecs.form import AdditiveForm
from quadir.codecs.quality import ALLOWED_MISS_DB, Energies
from quadir.distributed import is_dask_array, map_rows


class Decoder:
    """Decodes codes and says how accurate they are.

    `snr_db_` is measured on validation rows, in the units named by `snr_of`; `row_snr_db_` is
    that of the plain rows. `target_snr_db_` is the `snr_db` that was asked for, or None.
    """

    algorithm: str
    form_: AdditiveForm
    snr_db_: float
    row_snr_db_: float
    target_snr_db_: float | None
    emphasis_: np.ndarray | None
    error_sketch_: np.ndarray
    spread_sketch_: np.ndarray
    headings_: Sequence[str] = ()  # of the table that it was fitted to
    measured_on = "held-back rows"

    def _fitted_form(self) -> AdditiveForm:
        return self.form_

    @property
    def bits_(self) -> int:
        return 8 * self._fitted_form().row_bytes

    @property
    def snr_of(self) -> str:
        """What the codec was fitted for: "rows", "weighted columns" or "scores"."""
        if self.emphasis_ is None:
            return "rows"
        return "weighted columns" if self.emphasis_.ndim == 1 else "scores"

    @property
    def fingerprint(self) -> str:
        """A hash of all that gives codes their meaning."""
        form = self._fitted_form()
        digest = hashlib.sha256()
        for array in (form.mean, form.basis, form.spans, form.entries):
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        return digest.hexdigest()[:32]

    def decode(self, codes: Any) -> np.ndarray:
        """uint8 codes (n, row bytes) to float64 rows (n, d)."""
        form = self._fitted_form()
        if is_dask_array(codes):
            as_codes(codes[:0], form.row_bytes)
            return map_rows(form.decode, codes, (form.columns,), np.float64)
        return form.decode(codes)

    def score_error(self, weights: ArrayLike) -> np.ndarray:
        """The RMS error of each weight vector's score on validation rows: (k,)."""
        vectors = as_weights(weights, self._fitted_form().columns)
        return np.linalg.norm(self.error_sketch_ @ vectors, axis=0)

    def score_spread(self, weights: ArrayLike) -> np.ndarray:
        """The RMS of each weight vector's score about its mean, on validation rows: (k,)."""
        vectors = as_weights(weights, self._fitted_form().columns)
        return np.linalg.norm(self.spread_sketch_ @ vectors, axis=0)

    def energies(self, rows: ArrayLike, codes: ArrayLike) -> Energies:
        """Compare rows with their codes. Add the results of chunks, then read `snr_db`."""
        form = self._fitted_form()
        values, packed = np.asarray(rows), as_codes(codes, form.row_bytes)
        if values.shape != (len(packed), form.columns):
            raise ValueError(
                f"{len(packed)} codes stand for rows of shape {(len(packed), form.columns)}, "
                f"got {values.shape}"
            )
        total = Energies()
        for part in chunks(len(packed), 4 * form.columns):
            check_finite(values[part], range(part.start, part.stop))
            centred = values[part] - form.mean
            errors = form.latent(packed[part]) @ form.basis
            errors -= centred
            total += Energies.of(centred, errors, self.emphasis_)
        return total

    def check_target(self, energies: Energies) -> None:
        """Raise if data misses, by more than 1 dB, the SNR that the codec was asked to reach."""
        target = self.target_snr_db_
        if target is not None and energies.snr_db < target - ALLOWED_MISS_DB:
            raise ValueError(
                f"the SNR of the {self.snr_of} is {energies.snr_db:.1f} dB, but the codec was "
                f"fitted for {target:g} dB; fit it again on data like this"
            )
