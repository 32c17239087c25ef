"""The instant resource estimates against Yosys, on sizes that were not used to calibrate them.

python -m benchmarks.estimates --out DIR [--families NAME ...] [--only NAME ...]
"""

import argparse
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.synthesis import synthesise
from quadir.outputs import write_json
from quadir_hw.generated import generated_verilog
from quadir_hw.kernel import KernelParams
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms.estimates import estimate
from quadir_platforms.estimates.families import FABRICS

TARGET = 0.15
HELD_OUT = {
    "uneven_rows": WeightedSumParams(row_bytes=20, vectors=2, table_bits=22, port_bits=256),
    "narrow_windows": WeightedSumParams(row_bytes=48, window_bits=4, port_bits=128),
    "reconstruct": ReconstructParams(
        row_bytes=16, max_rank=12, max_columns=40, multipliers=24, port_bits=256
    ),
    "wide_port": ReconstructParams(
        row_bytes=2, max_rank=1, max_columns=32, multipliers=2, port_bits=512
    ),
    "spmv": SpmvParams(port_bits=128, tile_columns=4096),
}


def compare(params: KernelParams, family: str) -> dict[str, Any]:
    start = time.process_time()
    estimated = estimate(params, family)
    seconds = time.process_time() - start
    counted = synthesise(generated_verilog(params, "kernel"), "kernel", family).resources
    return {
        "parameters": asdict(params),
        "estimate": estimated,
        "estimate_seconds": seconds,
        "yosys": counted,
        "errors": {name: (estimated[name] - n) / max(n, 1) for name, n in counted.items()},
    }


def main() -> None:
    families = [name for name, fabric in FABRICS.items() if fabric.calibrated]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--families", nargs="+", choices=families, default=families)
    parser.add_argument("--only", nargs="+", choices=HELD_OUT, default=HELD_OUT)
    arguments = parser.parse_args()
    results: dict[str, Any] = {}
    for name in arguments.only:
        for family in arguments.families:
            result = results[f"{name} on {family}"] = compare(HELD_OUT[name], family)
            errors = (
                f"{key} {result['yosys'][key]} {e:+.0%}" for key, e in result["errors"].items()
            )
            print(f"{name} on {family}: {', '.join(errors)}", flush=True)
    worst = max(abs(error) for result in results.values() for error in result["errors"].values())
    print(f"worst error {worst:.1%}; the target is {TARGET:.0%}")
    write_json(arguments.out / "estimates.json", {"worst_error": worst, "designs": results})


if __name__ == "__main__":
    main()
