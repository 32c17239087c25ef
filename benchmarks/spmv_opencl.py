"""A whole sparse product on an OpenCL device, beside SciPy's CSR and, on a GPU, cuSPARSE.

python -m benchmarks.spmv_opencl [--device NAME] [--nonzeros N ...] --out DIR

Every product takes x from host memory and returns y there. cuSPARSE runs through CuPy, which is
installed apart, in float32.
"""

import argparse
import math
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy import sparse

from quadir.devices import open_device
from quadir.outputs import write_json
from quadir.profiling.sparse import profile_spmv
from quadir.profiling.timing import measure
from quadir.sparse.examples import many_valued, power_law, stencil
from quadir_hw.spmv.job import FORMATS, PaddingError


def cusparse_seconds(matrix: sparse.csr_array, x: np.ndarray) -> float:
    import cupy
    from cupyx.scipy.sparse import csr_matrix

    resident, vector = csr_matrix(sparse.csr_matrix(matrix, dtype=np.float32)), np.float32(x)
    return measure(lambda: (resident @ cupy.asarray(vector)).get(), 20).median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--nonzeros", type=float, nargs="+", default=[1e6, 1e7])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    results = []
    with open_device(args.device) as device:
        hardware = device.runtime.device.name.strip()
        with_cusparse = not device.runtime.is_cpu and find_spec("cupy") is not None
        print(f"{hardware}; cuSPARSE {'beside it' if with_cusparse else 'not measured'}")
        for size in args.nonzeros:
            for generate in (stencil, power_law, many_valued):
                matrix = generate(math.ceil(size))
                x = np.random.default_rng(0).standard_normal(matrix.shape[1])
                peer = cusparse_seconds(matrix, x) if with_cusparse else None
                for format in args.formats:
                    try:
                        report = profile_spmv(device, matrix, x, format)
                    except PaddingError:
                        continue
                    results.append({"matrix": generate.__name__, "cusparse_seconds": peer} | report)
                    print(
                        f"{generate.__name__:12} {matrix.nnz:11,} {format} "
                        f"{1e3 * report['seconds']['median']:8.2f} ms, "
                        f"{report['speedup_over_scipy']:.2f}x SciPy"
                        + (f", cuSPARSE {1e3 * peer:.2f} ms" if peer else "")
                    )
        write_json(args.out / "spmv_opencl.json", {"device": hardware, "runs": results})
    if any(result["mismatches"] for result in results):
        raise SystemExit("a timed result differs from the golden model")


if __name__ == "__main__":
    main()
