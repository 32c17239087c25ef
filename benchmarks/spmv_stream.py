"""Bits per nonzero and nonzeros per clock of the default SpMV unit, and the packer's speed.

python -m benchmarks.spmv_stream [MATRIX_FOLDER] --out DIR

The folder's index.tsv names the matrices and gives the peers' bits per nonzero. Each product runs
through the Verilated unit and is compared with the golden model, bit for bit.
"""

import argparse
import csv
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import numpy as np
from scipy import sparse, stats

from quadir.devices import open_device
from quadir.devices.base import Device
from quadir.outputs import write_json
from quadir.sparse.examples import many_valued, power_law, stencil
from quadir.sparse.matrix import canonical
from quadir.sparse.quantise import quantise
from quadir.sparse.readers import read_sparse
from quadir_hw.spmv.packets import pack
from quadir_hw.spmv.params import SpmvParams

PARAMS = SpmvParams()
PEERS = ("suspmv_bits", "serpens_bits")
FEW_VALUES = 4096
GENERATORS = (stencil, power_law, many_valued)


def simulate(device: Device, source: sparse.csr_array) -> dict:
    x = np.random.default_rng(0).standard_normal(source.shape[1])
    operator = device.spmv(source)
    y = operator @ x
    with open_device("numpy") as golden:
        np.testing.assert_array_equal(y, golden.spmv(source) @ x)
    distinct = len(np.unique(source.data))
    return {
        "values": "pattern" if distinct == 1 else "few" if distinct <= FEW_VALUES else "many",
        "format": operator.format,
        "bits_per_nonzero": 8 * operator.stream_bytes / source.nnz,
        "nonzeros_per_clock": source.nnz / device.last_run.cycles,
        "passes": device.last_run.passes,
    }


def simulate_collection(device: Device, folder: Path) -> list[dict]:
    with (folder / "index.tsv").open() as index:
        entries = [row for row in csv.DictReader(index, delimiter="\t") if row[PEERS[0]]]
    return [
        {"name": entry["name"]}
        | simulate(device, canonical(read_sparse(folder / f"{entry['name']}.mtx.gz")))
        | {peer: float(entry[peer]) for peer in PEERS}
        for entry in entries
    ]


def summarise(results: list[dict]) -> list[dict]:
    """Geometric means, for each kind of matrix and for all."""
    summary = []
    for kind in ("pattern", "few", "many", "all"):
        if group := [result for result in results if kind in (result["values"], "all")]:
            columns = ("bits_per_nonzero", *PEERS, "nonzeros_per_clock")
            summary.append(
                {"values": kind, "matrices": len(group)}
                | {column: stats.gmean([each[column] for each in group]) for column in columns}
                | {"least_per_clock": min(each["nonzeros_per_clock"] for each in group)}
            )
    return summary


def time_packing(sizes: list[int]) -> list[dict]:
    """Millions of nonzeros a second on one core, the best of two runs, and the system's share."""
    results = []
    for generator in GENERATORS:
        for size in sizes:
            source = canonical(generator(size))
            result = {"name": generator.__name__, "nonzeros": source.nnz}
            matrix = quantise(source).matrix
            for format in ("csr", "auto"):
                runs = []
                for _ in range(2):
                    start = np.array(getrusage(RUSAGE_SELF)[:2])
                    pack(PARAMS, matrix, format)
                    runs.append(getrusage(RUSAGE_SELF)[:2] - start)
                user, system = min(runs, key=sum)
                result[f"{format}_millions_per_second"] = source.nnz / (user + system) / 1e6
                result[f"{format}_system_percent"] = 100 * system / (user + system)
            results.append(result)
    return results


def show(rows: list[dict]) -> None:
    for row in [{name: name for name in rows[0]}, *rows]:
        print("\t".join(f"{v:.1f}" if isinstance(v, float) else str(v) for v in row.values()))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[500_000, 5_000_000, 50_000_000])
    arguments = parser.parse_args()

    report = {}
    with open_device("verilator", params=PARAMS) as device:
        if arguments.folder:
            report["collection"] = simulate_collection(device, arguments.folder)
            report["summary"] = summarise(report["collection"])
        report["generated"] = [
            {"name": generator.__name__}
            | simulate(device, canonical(generator(arguments.sizes[0])))
            for generator in GENERATORS
        ]
    report["packing"] = time_packing(arguments.sizes)
    for rows in report.values():
        show(rows)
    write_json(arguments.out / "spmv_stream.json", report)


if __name__ == "__main__":
    main()
