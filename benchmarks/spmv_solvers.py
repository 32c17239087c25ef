"""`quadir.solve`, and preconditioned `cg` through the operator, on ill-conditioned systems.

python -m benchmarks.spmv_solvers MATRIX_FOLDER [--device NAME] --out DIR

The folder holds the named matrices of the SuiteSparse Matrix Collection (Davis and Hu) as
NAME.mtx.gz. Every residual is the true one, in float64, for a random right-hand side.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from quadir import open_device, read_sparse, solve
from quadir.devices.base import Device
from quadir.outputs import write_json

NAMES = ("bcsstk03", "bcsstk13", "bcsstk14", "1138_bus")
RTOL = 1e-8


def run(device: Device, matrix: sparse.csr_array) -> dict:
    b = np.random.default_rng(0).standard_normal(matrix.shape[0])

    def residual(x: np.ndarray) -> float:
        return float(np.linalg.norm(b - matrix @ x) / np.linalg.norm(b))

    result = {"residual": residual(solve(matrix, b, device, RTOL))}
    result |= {"products": device.last_run.rows // len(b), "passes": device.last_run.passes}
    jacobi, steps = sparse.diags_array(1 / matrix.diagonal()), []
    cg(matrix, b, rtol=RTOL, M=jacobi, callback=lambda x: steps.append(1))
    result["float64_cg_products"] = len(steps)
    for tol in (1e-6, 1e-12):
        x, _ = cg(device.spmv(matrix, tol=tol), b, rtol=RTOL, M=jacobi)
        result[f"cg_residual_at_tol_{tol:g}"] = residual(x)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    results = {}
    with open_device(args.device) as device:
        for name in NAMES:
            results[name] = run(device, read_sparse(args.folder / f"{name}.mtx.gz"))
            print(name, ", ".join(f"{key} {value:.4g}" for key, value in results[name].items()))
    write_json(args.out / "spmv_solvers.json", results)
    if not all(result["residual"] <= RTOL for result in results.values()):
        raise SystemExit("a solution misses its residual")


if __name__ == "__main__":
    main()
