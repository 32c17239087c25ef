"""What choosing a format costs, beside packing the matrix, and what it gains in a whole product.

python -m benchmarks.selection_cost [MATRIX_FOLDER] --out DIR
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from scipy import sparse

from quadir import open_device, select_format
from quadir.devices.base import Device
from quadir.outputs import write_json
from quadir.profiling.timing import measure
from quadir.selection import LEAST_NONZEROS
from quadir.selection.corpus import Corpus

SEED = 2  # no selector is trained or scored on this one
SIZES = (150_000, 1_000_000, 8_000_000)


def compare(device: Device, matrix: sparse.csr_array) -> dict[str, float]:
    x = np.random.default_rng(0).standard_normal(matrix.shape[1])
    calls = {
        "choosing": partial(select_format, matrix, device),
        "packing": partial(device.spmv, matrix, "csr"),
    }
    products = {"auto": device.spmv(matrix), "csr": device.spmv(matrix, "csr"), "scipy": matrix}
    return {
        **{name: measure(call, 3).median for name, call in calls.items()},
        **{name: measure(partial(each.dot, x), 15).median for name, each in products.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--count", type=int, default=24, help="matrices of each size")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    results = {}
    with open_device("opencl") as device:
        for size in SIZES:
            corpus = Corpus(args.folder, SEED, size)
            matrices = (corpus[index].matrix for index in range(args.count))
            runs = [compare(device, each) for each in matrices if each.nnz >= LEAST_NONZEROS]
            shares = [run["choosing"] / run["packing"] for run in runs]
            csr, scipy = (
                geometric_mean(r[peer] / r["auto"] for r in runs) for peer in ("csr", "scipy")
            )
            print(
                f"near {size:,} nonzeros: choosing {1e3 * median(r['choosing'] for r in runs):.1f} "
                f"ms, {median(shares):.0%} of packing, at most {max(shares):.0%}; "
                f"a product runs {csr:.2f}x as fast as in CSR, and {scipy:.2f}x SciPy"
            )
            results[size] = runs
    write_json(args.out / "selection_cost.json", results)


if __name__ == "__main__":
    main()
