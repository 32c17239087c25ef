"""How fast the three simulators start, clock and answer: python -m benchmarks.simulators --out DIR.

Times are this process's and its children's CPU time, so a busy machine barely moves them.
"""

import argparse
import json
import os
import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from quadir.outputs import write_json
from quadir_hw.kernel import KernelParams
from quadir_hw.packet import Command, make_request
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.design import design_of
from quadir_sim.links import open_link
from tests.proofs.workload import random_job

CALLS = 2000
CASES = [
    ("verilator", WeightedSumParams(row_bytes=32), 1_000_000),
    ("verilator", WeightedSumParams(row_bytes=16), 2_000_000),
    ("verilator", ReconstructParams(row_bytes=16, max_rank=8, max_columns=40), 100_000),
    ("verilator", SpmvParams(), 500_000),
    ("cocotb", WeightedSumParams(row_bytes=32), 5000),
    ("amaranth", WeightedSumParams(row_bytes=32), 2000),
]


def cpu_seconds(action: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    action()
    return sum(os.times()[:4]) - before


def measure(simulator: str, params: KernelParams, size: int, build: bool) -> dict[str, Any]:
    job = random_job(params, np.random.default_rng(0), size)

    def session(action: Callable[[Any], object], design: Any = params) -> float:
        def run() -> None:
            with open_link(simulator, design) as link:
                action(link)

        return cpu_seconds(run)

    session(lambda link: None)
    opening = session(lambda link: None)
    result = {"simulator": simulator, **params.describe()["parameters"], "open_seconds": opening}
    result["cycles_per_second"] = job.cycles / (session(job.play) - opening)
    if simulator == "verilator":
        identify = [make_request(Command.IDENTIFY)]
        calls = session(lambda link: [list(link.exchange(identify)) for _ in range(CALLS)])
        result["seconds_per_call"] = (calls - opening) / CALLS
        if build:
            design = design_of(params)
            unseen = replace(design, verilog=f"{design.verilog}// {secrets.token_hex()}\n")
            result["build_seconds"] = session(lambda link: None, unseen)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--build", action="store_true", help="also time Verilator's builds")
    arguments = parser.parse_args()
    results = []
    for case in CASES:
        results.append(measure(*case, arguments.build))
        print(json.dumps(results[-1]), flush=True)
    write_json(arguments.out / "simulators.json", results)


if __name__ == "__main__":
    main()
