"""The speed of a whole sparse product on a device, beside SciPy's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.devices import open_device
from quadir.devices.base import Device
from quadir.profiling.timing import measure

# Repeats are chosen to multiply about this many nonzeros in all.
_TIMED_NONZEROS = 50_000_000


def profile_spmv(
    device: Device,
    matrix: sparse.csr_array,
    x: NDArray[np.float64],
    format: str = "auto",
    tol: float = 1e-6,
) -> dict[str, Any]:
    """Times `op @ x`, rounding and bound checks included, and compares each result's bits."""
    with open_device("numpy") as golden:
        expected = golden.spmv(matrix, tol=tol) @ x
    operator = device.spmv(matrix, format, tol)
    load_seconds = device.last_run.seconds
    operator @ x
    repeats = int(np.clip(_TIMED_NONZEROS // max(matrix.nnz, 1), 5, 50))
    timing = measure(
        lambda: operator @ x,
        repeats if device.last_run.cycles is None and not device.name.startswith("serial") else 1,
        lambda y: int(np.count_nonzero(y != expected)),
    )
    run = device.last_run
    peer = measure(lambda: matrix @ x, repeats)
    return {
        "device": device.name,
        "format": operator.format,
        "nonzeros": matrix.nnz,
        **timing.report(nonzeros=matrix.nnz, rows=matrix.shape[0], bytes=operator.stream_bytes),
        "load_seconds": load_seconds,
        "passes": run.passes,
        "cycles": run.cycles,
        "stage_seconds": dict(run.stages),
        "scipy": peer.report(nonzeros=matrix.nnz),
        "speedup_over_scipy": peer.median / timing.median,
    }
