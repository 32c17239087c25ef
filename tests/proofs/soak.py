"""The long test of all three kernels: `python -m tests.proofs.soak --out DIR`."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

from quadir.outputs import write_json
from quadir_hw.link import LinkError
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.links import open_link
from tests.proofs.battery import SMALL, TINY
from tests.proofs.mutation import grade
from tests.proofs.workload import probes, random_job

LEAST_CAUGHT = 0.95
LARGEST_JOB = 30_000
WIDEST_AND_NARROWEST = {
    "weighted_sum": [
        WeightedSumParams(row_bytes=32),
        WeightedSumParams(port_bits=32, row_bytes=13, vectors=3, table_bits=32),
    ],
    "reconstruct": [
        ReconstructParams(row_bytes=16, max_rank=8, max_columns=40),
        ReconstructParams(port_bits=32, row_bytes=3, max_rank=7, max_columns=5, multipliers=2),
    ],
    "spmv": [SpmvParams(), SpmvParams(port_bits=32, lanes=1, tile_columns=64)],
}


def soak_seed(params, seed, cycles):
    """Play random jobs for `cycles` clocks, with bad packets and resets between. Returns counts."""
    rng = np.random.default_rng(seed)
    gap, stall = rng.uniform(0.02, 0.8, 2)
    counts = {"cycles": 0, "jobs": 0, "probes": 0, "resets": 0}
    with open_link("verilator", params, gap=gap, stall=stall, seed=seed) as link:
        while counts["cycles"] < cycles:
            job = random_job(params, rng, int(LARGEST_JOB ** rng.random() ** 0.5))
            counts["cycles"] += job.play(link)
            counts["jobs"] += 1
            if rng.random() < 0.1:
                link.reset_during(job.requests[-1], int(rng.integers(1, job.cycles)))
                counts["resets"] += 1
            elif job.requests[-1].data.size < 1000 and rng.random() < 0.3:
                choices = list(probes(params, job))
                choices[rng.integers(len(choices) - 1)].play(link)
                counts["probes"] += 1
    return counts


def soak(designs, seeds, cycles):
    report = {"seeds": seeds, "cycles": 0, "jobs": 0, "probes": 0, "resets": 0, "failures": []}
    for seed in range(seeds):
        # The first design is the full-size one, which is slow: it takes every tenth seed.
        params = designs[1 + seed % (len(designs) - 1) if seed % 10 else 0]
        try:
            for name, count in soak_seed(params, seed, cycles / seeds).items():
                report[name] += count
        except LinkError as error:
            report["failures"].append(f"seed {seed} on {params}: {error}")
    return report | {"designs": [params.describe()["parameters"] for params in designs]}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="folder for KERNEL.json")
    parser.add_argument("--kernel", choices=SMALL, action="append")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--cycles", type=float, default=100e6, help="for each kernel")
    parser.add_argument("--mutations", type=int, default=200, help="for each kernel")
    arguments = parser.parse_args(argv)

    passed = True
    for kernel in arguments.kernel or SMALL:
        start = time.monotonic()
        designs = [*WIDEST_AND_NARROWEST[kernel], SMALL[kernel], TINY[kernel]]
        report = soak(designs, arguments.seeds, arguments.cycles)
        print(f"{kernel}: {report['cycles']:,} cycles, {len(report['failures'])} failures")
        mutations = list(grade(SMALL[kernel], arguments.mutations))
        survivors = [mutation for mutation in mutations if not mutation["caught_by"]]
        caught = len(mutations) - len(survivors)
        print(f"{kernel}: caught {caught} of {len(mutations)} mutations", flush=True)
        for failure in report["failures"]:
            print(f"  failed: {failure}")
        for survivor in survivors:
            print("  survived: {mode} at {pin}, on {on}, feeding {feeds}".format(**survivor))
        report |= {"caught": caught, "seconds": time.monotonic() - start, "mutations": mutations}
        write_json(arguments.out / f"{kernel}.json", report)
        passed &= not report["failures"] and caught >= LEAST_CAUGHT * len(mutations)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
