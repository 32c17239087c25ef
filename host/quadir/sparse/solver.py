"""Linear systems: equilibrate, iterate on a device, and refine against float64 residuals."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, bicgstab, cg, gmres, minres

from quadir.devices import borrowed_or_opened
from quadir.sparse.linear_operator import FINEST_TOL
from quadir.sparse.matrix import canonical, check_finite, checked_vector
from quadir.sparse.rounding import Floats

if TYPE_CHECKING:
    from quadir.devices.base import Device

# A Krylov method: the operator, a right-hand side, the reduction wanted and the products allowed.
Method = Callable[[LinearOperator, Floats, float, int], Floats]

# Products start at the finest tolerance that one pass meets, and get finer if rounds stall.
_TOLERANCES = (2e-8, FINEST_TOL)
_MOST_PRODUCTS = 200_000
_LARGEST_GROWTH = 1e13
_EQUILIBRATION_SWEEPS = 20
_SUBSPACE_ENTRIES = 1 << 22
_GMRES_ROUND = 1000

_norm = partial(linalg.norm, check_finite=False)  # unlike NumPy's, it cannot overflow


class ConvergenceError(RuntimeError):
    """The residual was not met. `x` is the best solution found, and `residual` its relative one."""

    def __init__(self, message: str, x: Floats | None = None, residual: float = np.inf) -> None:
        super().__init__(message)
        self.x, self.residual = x, residual


def solve(
    A: Any,
    b: ArrayLike,
    device: Device | str,
    rtol: float = 1e-8,
    *,
    max_products: int | None = None,
) -> Floats:
    """An x with `‖b − A x‖₂ ≤ rtol · ‖b‖₂` in float64, or else a `ConvergenceError`.

    `max_products` bounds the work; by default it is 200 for each unknown, and at most 200,000.
    """
    matrix = canonical(A)
    size = matrix.shape[0]
    if matrix.shape != (size, size):
        raise ValueError(f"the matrix must be square, got shape {matrix.shape}")
    target = checked_vector(b, size, "b")
    check_finite(target, "b")
    if not 0 < rtol < 1:
        raise ValueError(f"rtol must be between 0 and 1, got {rtol!r}")
    if max_products is None:
        max_products = min(200 * (size + 10), _MOST_PRODUCTS)
    if max_products < 1:
        raise ValueError(f"max_products must be at least 1, got {max_products}")

    with borrowed_or_opened(device) as opened, opened.recording(), np.errstate(all="ignore"):
        state = _Refinement(matrix, target, float(rtol), max_products)
        for tol in _TOLERANCES:
            if not state.finished:
                operator = opened.spmv(state.scaled, tol=tol)
                for method in _methods(matrix):
                    while not state.finished and state.improve(operator, method):
                        pass
    if state.best_norm > state.goal:
        residual = state.best_norm / _norm(target)
        cause = "ran out of products" if state.finished else "stalled"
        raise ConvergenceError(
            f"solve {cause} at a relative residual of {residual:.2g}, short of rtol={rtol:g}, "
            f"after {state.products:,} products; the matrix may be singular, or too "
            "ill-conditioned to solve with scaling as the only preconditioner",
            state.best,
            residual,
        )
    return state.best.reshape(np.shape(b))


class _Broke(Exception):
    """A Krylov method has divided by zero or overflowed."""


class _Refinement:
    """The solution so far. Each round solves the scaled system for its float64 residual."""

    def __init__(self, matrix: sparse.csr_array, b: Floats, rtol: float, max_products: int) -> None:
        self._matrix, self._b, self._max_products = matrix, b, max_products
        self.scaled, self._row_scales, self._column_scales = _equilibrate(matrix)
        self._x = self.best = np.zeros(len(b))
        self._residual, self.best_norm = b, _norm(b)
        self._least_scaled = _norm(self._row_scales * b)
        self.goal, self.products = rtol * self.best_norm, 0

    @property
    def finished(self) -> bool:
        return self.best_norm <= self.goal or self.products >= self._max_products

    def improve(self, operator: Any, method: Method) -> bool:
        """One round. Says whether it halved the residual, scaled or not."""

        def product(vector: Floats) -> Floats:
            self.products += 1
            if not np.isfinite(vector.sum()) or self.products > self._max_products:
                raise _Broke
            return operator.matvec(vector)

        rhs = self._row_scales * self._residual
        length = _norm(rhs)
        reduction = np.clip(0.3 * self.goal / _norm(self._residual), operator.tol / 10, 0.1)
        allowed = min(20 * (len(rhs) + 10), (self._max_products - self.products + 1) // 2)
        counted = LinearOperator(operator.shape, product, dtype=np.float64)
        try:
            step = method(counted, rhs / length, reduction, allowed)
        except (_Broke, linalg.LinAlgError):
            return False
        x = self._x + self._column_scales * step * length
        # Far along a null vector, the residual is rounding noise, and could vanish by chance.
        if not _norm(abs(self._matrix) @ np.abs(x)) < _LARGEST_GROWTH * _norm(self._b):
            return False
        residual = self._b - self._matrix @ x
        norm, scaled_norm = _norm(residual), _norm(self._row_scales * residual)
        halved = norm < self.best_norm / 2 or scaled_norm < self._least_scaled / 2
        if norm < self.best_norm or scaled_norm < self._least_scaled:
            self._x, self._residual = x, residual
            self._least_scaled = min(self._least_scaled, scaled_norm)
        if norm < self.best_norm:
            self.best, self.best_norm = x, norm
        return halved


def _equilibrate(matrix: sparse.csr_array) -> tuple[sparse.csr_array, Floats, Floats]:
    """Ruiz's scaling, which brings each row's and column's peak near 1 and keeps symmetry."""
    size = matrix.shape[0]
    scaled, scales = matrix.copy(), np.ones((2, size))
    places = np.arange(size, dtype=np.int32).repeat(np.diff(matrix.indptr)), matrix.indices
    for _ in range(_EQUILIBRATION_SWEEPS):
        peaks, sizes = np.zeros((2, size)), np.abs(scaled.data)
        for peak, place in zip(peaks, places, strict=True):
            np.maximum.at(peak, place, sizes)
        peaks[peaks == 0] = 1
        if np.allclose(peaks, 1, rtol=0.02):
            break
        factors = peaks**-0.5
        scaled.data *= factors[0][places[0]]
        scaled.data *= factors[1][places[1]]
        scales *= factors
    return scaled, scales[0], scales[1]


def _methods(matrix: sparse.csr_array) -> list[Method]:
    """The quickest that may suit first, then the surer."""
    if abs(matrix - matrix.T).max() > 1e-14 * abs(matrix).max():
        return [_bicgstab, _gmres]
    diagonal = matrix.diagonal()
    may_be_definite = (diagonal > 0).all() or (diagonal < 0).all()
    return [_cg, _minres, _gmres] if may_be_definite else [_minres, _gmres]


def _cg(operator: LinearOperator, rhs: Floats, rtol: float, products: int) -> Floats:
    return cg(operator, rhs, rtol=rtol, maxiter=products)[0]


def _minres(operator: LinearOperator, rhs: Floats, rtol: float, products: int) -> Floats:
    # SciPy measures this method's residual against ‖A‖‖x‖, which may far exceed ‖b‖.
    return minres(operator, rhs, rtol=rtol / 1000, maxiter=products)[0]


def _bicgstab(operator: LinearOperator, rhs: Floats, rtol: float, products: int) -> Floats:
    return bicgstab(operator, rhs, rtol=rtol, maxiter=max(products // 4, 1))[0]


def _gmres(operator: LinearOperator, rhs: Floats, rtol: float, products: int) -> Floats:
    """Long cycles, since a small system is solved outright by one as long as itself."""
    span = max(_SUBSPACE_ENTRIES // len(rhs), 30)
    span = min(span, _GMRES_ROUND, products)
    cycles = min(_GMRES_ROUND, products) // span
    return gmres(operator, rhs, rtol=rtol, restart=span, maxiter=cycles)[0]
