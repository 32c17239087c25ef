"""What all codecs share: input checks, chunked encoding, and scikit-learn's transformer API."""

import os
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from quadir.codecs import storage
from quadir.codecs.checks import check_column_order, check_finite, chunks
from quadir.codecs.decoder import Decoder
from quadir.codecs.form import AdditiveForm
from quadir.codecs.quality import Energies, sketch
from quadir.codecs.sampling import Sample, draw_sample
from quadir.distributed import is_dask_array, map_rows
from quadir.progress import bar


class Codec(Decoder, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A subclass's `fit` calls `_sample`, sets `form_` and its `_stored` arrays, then `_validate`.

    It also provides `_encode_centred`, and has a line in `storage.CLASSES`.
    """

    _stored: ClassVar[tuple[str, ...]] = ()
    random_state: Any

    def encode(self, X: Any, *, first_row: int = 0) -> np.ndarray:
        """Rows (n, d) to uint8 codes (n, row bytes). A row's code depends on that row alone.

        Where X is a block of a larger input, `first_row` lets an error name the right row.
        """
        form = self._fitted_form()

        def encode_block(block: np.ndarray) -> np.ndarray:
            return self._encode_centred(np.subtract(block, form.mean, dtype=np.float64))

        rows = as_rows(self, X, reset=False)
        if is_dask_array(rows):
            return map_rows(self.encode, rows, (form.row_bytes,), np.uint8)
        return encode_rows(rows, form.row_bytes, encode_block, first_row)

    def transform(self, X: Any) -> np.ndarray:
        """The quantised low-dimensional coordinates of rows: (n, rank)."""
        form, codes = self._fitted_form(), self.encode(X)
        if is_dask_array(codes):
            return map_rows(form.latent, codes, (form.rank,), np.float64)
        return form.latent(codes)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        form = self._fitted_form()
        latent = check_array(X, dtype=np.float64)
        if latent.shape[1] != form.rank:
            raise ValueError(f"expected {form.rank} coordinates per row, got {latent.shape[1]}")
        return form.mean + latent @ form.basis

    def save(self, path: str | os.PathLike[str]) -> None:
        self._fitted_form()
        storage.save(self, path)

    def _encode_centred(self, centred: np.ndarray) -> np.ndarray:
        """Codes of finite float64 rows from which `form_.mean` has been taken."""
        raise NotImplementedError

    def _prepare(self) -> None:
        """Derive whatever `_encode_centred` needs from the stored arrays, after a load."""

    def _errors(self, centred: np.ndarray) -> np.ndarray:
        return self.form_.latent(self._encode_centred(centred)) @ self.form_.basis - centred

    def _begin_fit(self, X: Any) -> tuple[Any, np.random.Generator]:
        if hasattr(self, "form_"):
            del self.form_  # a fit that fails must not leave half of an older one
        rows = as_rows(self, X, reset=True)
        self.headings_ = list(getattr(self, "feature_names_in_", ()))
        return rows, generator(self.random_state)

    def _sample(self, X: Any) -> tuple[Sample, np.random.Generator]:
        rows, rng = self._begin_fit(X)
        return draw_sample(rows, rng), rng

    def _validate(
        self, centred: np.ndarray, emphasis: np.ndarray | None = None, target: float | None = None
    ) -> None:
        """Record the error on rows kept out of fitting, from which `form_.mean` has been taken."""
        errors = self._errors(centred)
        energies = Energies.of(centred, errors, emphasis)
        self.snr_db_, self.row_snr_db_ = energies.snr_db, energies.row_snr_db
        self.emphasis_, self.target_snr_db_ = emphasis, target
        self.error_sketch_, self.spread_sketch_ = sketch(errors), sketch(centred)

    def _fitted_form(self) -> AdditiveForm:
        check_is_fitted(self, "form_")
        return self.form_

    @property
    def _n_features_out(self) -> int:
        return self.form_.rank


def as_rows(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """Check shape, type and column names. Arrays on disk or on a cluster stay there."""
    if isinstance(X, str | os.PathLike):
        raise ValueError(f"expected rows, got the path {X}; quadir.read_rows reads them")
    if issparse(X):
        raise ValueError("rows must be dense, got a sparse matrix; use its toarray()")
    lazy = hasattr(X, "shape") and hasattr(X, "dtype") and not isinstance(X, np.ndarray)
    rows = X
    if not (lazy or isinstance(X, np.memmap)):
        if np.ma.is_masked(X):
            raise ValueError("the data has masked values; fill them or drop their rows")
        rows = np.asarray(X)
        if rows.dtype == object:
            rows = check_array(X, dtype=np.float64, ensure_all_finite=False)
    shape = tuple(rows.shape)
    if len(shape) != 2:
        raise ValueError(
            f"expected a 2-D array of rows, got {len(shape)}-D with shape {shape}. "
            "Reshape your data to (rows, columns)"
        )
    if 0 in shape:
        raise ValueError(
            f"the data is empty: 0 {'feature' if shape[0] else 'sample'}(s) "
            f"(shape={shape}) while a minimum of 1 is required."
        )
    if rows.dtype.kind not in "biuf":
        kind = "Complex" if rows.dtype.kind == "c" else "Non-numeric"
        raise ValueError(f"{kind} data not supported: got {rows.dtype}")
    named = hasattr(X, "columns") and not lazy
    if named and not reset and not hasattr(estimator, "feature_names_in_"):
        # A codec that was fitted on a file knows that file's headings.
        check_column_order(getattr(estimator, "headings_", ()), X.columns, "the data has column")
    validate_data(
        estimator, X if named else np.empty((0, shape[1])), reset=reset, skip_check_array=True
    )
    if reset and type(rows) is np.ndarray:
        for part in chunks(*shape):
            check_finite(rows[part], range(part.start, part.stop))
    return rows


def encode_rows(
    rows: Any, row_bytes: int, encode_block: Callable[[np.ndarray], np.ndarray], first_row: int = 0
) -> np.ndarray:
    codes = np.empty((rows.shape[0], row_bytes), np.uint8)
    with bar("Encoding", len(codes), "row") as progress:
        for part in chunks(*rows.shape):
            block = np.asarray(rows[part])
            check_finite(block, range(first_row + part.start, first_row + part.stop))
            codes[part] = encode_block(block)
            progress.update(len(block))
    return codes


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(f"random_state cannot be {random_state!r}: {error}") from None
