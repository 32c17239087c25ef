"""A sparse matrix on a device, as a SciPy `LinearOperator`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from quadir.sparse.matrix import canonical, checked_vector
from quadir.sparse.product import Pass, Product, bands
from quadir.sparse.rounding import Floats
from quadir_hw.spmv.job import PaddingError

if TYPE_CHECKING:
    from quadir.devices.base import Device

FINEST_TOL = 1e-12


def check_tol(tol: float) -> None:
    if not FINEST_TOL <= tol < 1:
        raise ValueError(f"tol must be at least {FINEST_TOL} and below 1, got {tol!r}")


class SpmvOperator(LinearOperator):
    """For every x, `ŷ = op @ x` has the same bits on every device and in every format, and

        |ŷ_i − y_i| ≤ tol · ‖A_i‖₁ · ‖x‖∞    and    ‖ŷ − y‖₁ ≤ tol · ‖ |A||x| ‖₁

    wherever float64 can hold y that closely. The operator keeps its own copy of the matrix.
    """

    def __init__(
        self, device: Device, matrix: Any, format: str = "auto", tol: float = 1e-6
    ) -> None:
        check_tol(tol)
        source = canonical(matrix)
        super().__init__(np.float64, source.shape)
        self.device, self.tol = device, float(tol)
        self._source, self._asked_format = source, format
        self._transposed: SpmvOperator | None = None
        try:
            self._load(device.suggested_format(source) if format == "auto" else format)
        except PaddingError:
            if format != "auto":
                raise
            self._load("auto")  # rounding split rows, which the suggestion could not foresee

    def _load(self, format: str) -> None:
        self._products = [
            Product(band, exponent, self.tol, self.device.load_matrix, "auto" if place else format)
            for place, (band, exponent) in enumerate(bands(self._source))
        ]

    @property
    def format(self) -> str:
        return self._products[0].loaded[0].format

    @property
    def stream_bytes(self) -> int:
        """All bytes sent for the matrix in an ordinary product, padding and tables included."""
        return sum(part.stream_bytes for product in self._products for part in product.loaded)

    def passes(self, x: Any) -> list[Pass]:
        """The integer products that `op @ x` would run."""
        vector = checked_vector(x, self.shape[1], "x")
        with self.device.recording():
            return [one for product in self._products for one in product.passes(vector)]

    def dot(self, x: Any) -> Any:
        if isinstance(x, LinearOperator) or np.isscalar(x):
            return super().dot(x)
        operand = x.toarray() if sparse.issparse(x) else np.asarray(x)
        return self.matvec(operand) if operand.ndim < 2 else self.matmat(operand)

    def matvec(self, x: Any) -> Floats:
        y = self._matvec(x)
        return y if np.ndim(x) == 1 else y[:, None]

    def rmatvec(self, x: Any) -> Floats:
        return self._transpose().matvec(x)

    def matmat(self, X: Any) -> Floats:
        block = X.toarray() if sparse.issparse(X) else np.asarray(X)
        if block.ndim != 2 or len(block) != self.shape[1]:
            raise ValueError(f"x must have {self.shape[1]} rows for this matrix, got {block.shape}")
        return self._matmat(block)

    def _matvec(self, x: Any) -> Floats:
        vector = checked_vector(x, self.shape[1], "x")
        with self.device.recording(self.shape[0]):
            y = self._products[0](vector)
            for product in self._products[1:]:
                y += product(vector)
        return y

    def _matmat(self, block: np.ndarray) -> Floats:
        result = np.empty((self.shape[0], block.shape[1]), order="F")
        with self.device.recording():
            for k, column in enumerate(block.T):
                result[:, k] = self._matvec(column)
        return result

    def _transpose(self) -> SpmvOperator:
        """Rounded on first use, by its own rows, so that both bounds hold for it too."""
        if self._transposed is None:
            flipped = self._source.T
            if self.shape[0] == self.shape[1] and not (flipped != self._source).nnz:
                self._transposed = self
                return self
            try:
                other = self.device.spmv(flipped, self._asked_format, self.tol)
            except PaddingError:
                other = self.device.spmv(flipped, "auto", self.tol)
            self._transposed, other._transposed = other, self
        return self._transposed

    _adjoint = _transpose
