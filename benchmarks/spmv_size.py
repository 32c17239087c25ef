"""The size of the default SpMV unit on UltraScale+, and the clock of a narrow one on an ECP5.

python -m benchmarks.spmv_size --out DIR [--only BOARD]
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from quadir.building import build_project
from quadir.outputs import write_json
from quadir_hw.spmv.params import SpmvParams
from quadir_platforms.catalogue import find_board
from quadir_platforms.flows import kernel_only

UNITS = {"ecp5_5g_evn": SpmvParams(port_bits=64), "alveo_u50": SpmvParams()}


def measure(name: str, out: Path) -> dict:
    board, params = find_board(name), UNITS[name]
    build = build_project(kernel_only.project(board, params), out / f"spmv_{name}")
    if build.report is None:
        raise SystemExit(f"this benchmark needs {', '.join(build.missing)}")
    used = build.report.resources
    return {
        "board": name,
        "parameters": asdict(params),
        "fmax_mhz": build.report.fmax_mhz,
        "resources": dict(used),
        "share": {kind: used[kind] / total for kind, total in board.resources.items() if total},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", choices=UNITS)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else UNITS:
        result = measure(name, arguments.out)
        write_json(arguments.out / f"spmv_size_{name}.json", result)
        print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
