"""Time and peak memory of each command, on a file of the usual size and on one ten times larger.

python -m benchmarks.scale --out DIR [--rows N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from quadir.outputs import write_json, write_rows

COLUMNS = 128
BLOCK_ROWS = 50_000
COMMANDS = {
    "fit": "fit data.npy --bits 256 --effort low",
    "encode": "encode data.npy --codec codec.quadir",
    "score": "score rows.codes --weights weights.npy",
    "decode": "decode rows.codes",
}


def drifting_rows(rows: int) -> Iterator[np.ndarray]:
    """Rows whose mean moves along the file, as in a recording."""
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((COLUMNS, COLUMNS)) * np.geomspace(1, 0.01, COLUMNS)[:, None]
    for start in range(0, rows, BLOCK_ROWS):
        latent = rng.standard_normal((min(BLOCK_ROWS, rows - start), COLUMNS), np.float32)
        latent[:, -1] += 200 * start / rows
        yield latent @ mixing.astype(np.float32)


def measure(arguments: str, folder: Path) -> dict[str, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "quadir", *arguments.split()]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"quadir {arguments} failed")
    return {"seconds": time.perf_counter() - start, "peak_megabytes": usage.ru_maxrss / 1000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="needs 1.6 kB of disk each")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    results = []
    for rows in (args.rows // 1000, args.rows // 10, args.rows):
        with tempfile.TemporaryDirectory(dir=args.out) as scratch:
            folder = Path(scratch)
            write_rows(folder / "data.npy", (rows, COLUMNS), drifting_rows(rows))
            np.save(folder / "weights.npy", np.random.default_rng(1).standard_normal((COLUMNS, 4)))
            for name, arguments in COMMANDS.items():
                cost = measure(arguments, folder)
                results.append({"command": name, "rows": rows, **cost})
                seconds, megabytes = cost.values()
                print(f"{name:7}{rows:>11,} rows {seconds:6.1f} s {megabytes:5.0f} MB", flush=True)
    write_json(args.out / "scale.json", results)


if __name__ == "__main__":
    main()
