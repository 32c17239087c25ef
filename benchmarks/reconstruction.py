"""A whole data set through the reconstruction kernel's RTL, and what capping the rank costs.

python -m benchmarks.reconstruction DATA_FOLDER --out DIR, where DATA_FOLDER holds mnist.npz.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import quadir
from quadir.codecs.quality import Energies
from quadir.outputs import write_json
from quadir.profiling.timing import measure
from quadir.reconstruction import RowTables

HELD_BACK = 0.2


def run(data: np.ndarray, bits: int, max_rank: int, simulator: str) -> dict[str, Any]:
    """SNRs are of rows kept out of fitting; every row goes through the gateware."""
    order = np.random.default_rng(0).permutation(len(data))
    held, fitted = np.split(order, [int(HELD_BACK * len(data))])
    free = quadir.Quadir(bits=bits).fit(data[fitted])
    capped = quadir.Quadir(bits=bits, max_rank=max_rank).fit(data[fitted])
    codes = capped.encode(data)
    with quadir.open_device(simulator) as gateware:
        rows = gateware.reconstruct(capped, codes)
    golden = quadir.open_device("numpy").reconstruct(capped, codes)
    with quadir.open_device("opencl") as device:
        timing = measure(
            partial(device.reconstruct, capped, codes),
            check=lambda result: np.count_nonzero(result != golden),
        )

    def snr_db(decoded: np.ndarray) -> float:
        return Energies.of(data[held] - capped.form_.mean, decoded - data[held], None).snr_db

    uncapped_db = snr_db(free.decode(free.encode(data[held])))
    capped_db = snr_db(capped.decode(codes[held]))
    cycles = gateware.last_run.stream_cycles
    return {
        "rows": len(data),
        "bits": bits,
        "rank": {"uncapped": free.form_.rank, "capped": capped.form_.rank},
        "word_bits": RowTables.from_codec(capped).word_bits,
        "snr_db": {"uncapped": uncapped_db, "capped": capped_db, "gateware": snr_db(rows[held])},
        "cap_cost_db": uncapped_db - capped_db,
        "mismatches": int(np.count_nonzero(rows != golden)) + timing.mismatches,
        "simulation": {
            "simulator": simulator,
            "cycles": cycles,
            "table_cycles": gateware.last_run.table_cycles,
            "output_beats_per_cycle": 32 * rows.size / gateware.port_bits / cycles,
            "seconds": gateware.last_run.seconds,
        },
        "opencl": timing.report(rows=len(data)),
        "numpy_decode": measure(partial(capped.decode, codes)).report(rows=len(data)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with mnist.npz, whose X holds the rows")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--bits", type=int, default=256)
    parser.add_argument("--max-rank", type=int, default=64)
    options = parser.parse_args()
    data = np.load(options.data / "mnist.npz")["X"]
    report = run(data, options.bits, options.max_rank, "verilator")
    write_json(options.out / "reconstruction.json", report)
    print(json.dumps(report, indent=2))
    if report["mismatches"]:
        raise SystemExit(f"{report['mismatches']} values differ from the golden model's")


if __name__ == "__main__":
    main()
