"""Format selection from scratch: labels on two devices, training, scores and transfer.

python -m benchmarks.selection MATRIX_FOLDER --out DIR [--second-device NAME]

Without a second device, Intel's OpenCL runtime for CPUs is installed to be one. Collection resumes.
The selectors in DIR/selectors are those to ship.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tests.vendor_runtimes import intel_environment


def select(*arguments: object, variables: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", "quadir", "select", *map(str, arguments)]
    if subprocess.run(command, env=os.environ | (variables or {})).returncode:
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--count", type=int, default=9200)
    parser.add_argument("--second-count", type=int, default=2600)
    parser.add_argument("--second-device")
    args = parser.parse_args()
    first, second, selectors = (args.out / name for name in ("labels", "second", "selectors"))
    select("collect", args.folder, "--count", args.count, "--out", first)
    variables = None if args.second_device else intel_environment(args.out.resolve(), "cpu")
    # Other matrices than the first device's, which the selectors will have seen.
    options = ["--count", args.second_count, "--seed", 1, "--out", second]
    device = args.second_device or "opencl:1.0"  # Quadir's own PoCL comes first
    select("collect", args.folder, *options, "--device", device, variables=variables)
    select("train", first, "--out", selectors)
    select("evaluate", first, "--selectors", selectors, "--transfer", second, "--out", args.out)


if __name__ == "__main__":
    main()
