"""The kernels' clocks and sizes on an ECP5-85F at speed 8, and whole bitstreams for ECP5 boards.

python -m benchmarks.boards --out DIR [--only NAME ...]
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from quadir.building import build_project
from quadir.outputs import write_json
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms.catalogue import find_board
from quadir_platforms.flows import kernel_only, make_project
from quadir_platforms.uart_boards import ROUTED

DEFAULT = WeightedSumParams(row_bytes=32, port_bits=256)
# Each kernel, the least clock that it should reach, and the most that it should use.
KERNELS = {
    "weighted_sum": (DEFAULT, 200, {"luts": 5000, "dsps": 0}),
    "reconstruct": (
        ReconstructParams(row_bytes=32, max_rank=4, max_columns=128, port_bits=256),
        150,
        {},
    ),
}


def measure(name: str, folder: Path) -> dict[str, Any]:
    if name in KERNELS:
        params, mhz, most = KERNELS[name]
        project = kernel_only.project(find_board("ecp5_5g_evn"), params)
    else:
        board = find_board(name)
        params, mhz, most = DEFAULT, board.clock_mhz, {}
        project = make_project(board, params)
    build = build_project(project, folder)
    if build.report is None:
        raise SystemExit(f"missing tools: {', '.join(build.missing)}")
    used = build.report.resources
    return {
        "parameters": asdict(params),
        "fmax_mhz": round(build.report.fmax_mhz, 1),
        "resources": used,
        "target": {"mhz": mhz, **most},
        "met": build.report.fmax_mhz >= mhz and all(used[key] <= most[key] for key in most),
    }


def main() -> None:
    names = [*KERNELS, *ROUTED]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    results = {}
    for name in arguments.only:
        results[name] = measure(name, arguments.out / "builds" / name)
        print(name, json.dumps(results[name]), flush=True)
    write_json(arguments.out / "boards.json", results)


if __name__ == "__main__":
    main()
