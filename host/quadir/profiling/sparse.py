"""The speed of a whole sparse product on a device, beside SciPy's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.devices import open_device
from quadir.devices.base import Device
from quadir.profiling.timing import measure

# Repeats are chosen to multiply about this many nonzeros in all.
_TIMED_NONZEROS = 200_000_000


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
    repeats = int(np.clip(_TIMED_NONZEROS // max(matrix.nnz, 1), 5, 200))

    def differing(y: NDArray[np.float64]) -> int:
        return int(np.count_nonzero(y != expected))

    simulated = device.last_run.cycles is not None
    timing = measure(lambda: operator @ x, 1 if simulated else repeats, differing)
    run = device.last_run
    # Compared too, only so that both sides meet the same caches.
    peer = measure(lambda: matrix @ x, repeats, differing)
    return {
        "device": device.name,
        "format": operator.format,
        "nonzeros": matrix.nnz,
        **timing.report(nonzeros=matrix.nnz, rows=matrix.shape[0], bytes=operator.stream_bytes),
        "load_seconds": load_seconds,
        "passes": run.passes,
        "cycles": run.cycles,
        "stage_seconds": dict(run.stages),
        "timeline": run.stages.timeline(),
        "scipy": {"seconds": peer.median, "nonzeros_per_second": matrix.nnz / peer.median},
        "speedup_over_scipy": peer.median / timing.median,
    }
