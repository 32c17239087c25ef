"""Every command, on tiny, usual and ten-times inputs, beside the library calls that do its job.

python -m benchmarks.commands --out DIR [--sizes NAME ...] [--only TEXT]

Each is a new process, timed whole: the least of a few runs, after one that fills the caches.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import io

import quadir
from benchmarks.scale import COLUMNS, drifting_rows
from quadir.outputs import write_json, write_rows
from quadir.sparse.examples import many_valued

# Rows of data, and nonzeros of the matrix.
SIZES = {"tiny": (300, 1_000), "usual": (20_000, 300_000), "large": (200_000, 3_000_000)}
# A job is run again until it has used this long, up to RUNS times.
SECONDS, RUNS = 6.0, 3

# Naming what a job uses imports it, so that the clock then runs for the calls alone.
SCRIPT = """
import time
import numpy as np
from quadir import {names}
start = time.perf_counter()
{calls}
print(time.perf_counter() - start)
"""


class Job(NamedTuple):
    command: str
    calls: str | None = None
    sizes: tuple[str, ...] = tuple(SIZES)


def _on_device(device: str) -> list[Job]:
    # Reconstruction on a simulator takes a clock for each beat of its results.
    slow = {"verilator": ("tiny", "usual"), "cocotb": ("tiny",), "amaranth": ("tiny",)}
    sizes = slow.get(device, tuple(SIZES))
    start = f"device = open_device({device!r})\n"
    codes = f"codec, codes = read_codes('rows.codes')\n{start}"
    return [
        Job(
            f"score rows.codes --weights w.npy --device {device}",
            f"{codes}np.save('o', device.weighted_sum(codec, codes, np.load('w.npy')))",
            tuple(SIZES) if device == "verilator" else sizes,
        ),
        Job(
            f"decode rows.codes --device {device}",
            f"{codes}np.save('o', device.reconstruct(codec, codes))",
            sizes if device in ("numpy", "opencl", "verilator") else (),
        ),
        Job(
            f"spmv a.mtx --device {device}",
            f"A = read_sparse('a.mtx')\n{start}np.save('o', device.spmv(A) @ np.ones(A.shape[1]))",
            sizes if device in ("numpy", "opencl", "verilator") else (),
        ),
    ]


JOBS = [
    *(Job(name, sizes=("tiny",)) for name in ("--help", "boards", "devices", "setup", "demo")),
    *(
        Job(f"generate --kernel {kernel}", sizes=("tiny",))
        for kernel in ("weighted_sum", "reconstruct", "spmv")
    ),
    Job("build --board alveo_u55c --project-only", sizes=("tiny",)),
    Job("fit x.npy --out o.quadir", "Quadir(bits=256).fit(read_rows('x.npy')).save('o.quadir')"),
    *(
        Job(
            f"encode {file} --codec codec.quadir --out o.codes",
            f"np.save('o', load('codec.quadir').encode(read_rows({file!r})))",
        )
        for file in ("x.npy", "x.csv")
    ),
    Job(
        "decode rows.codes",
        "codec, codes = read_codes('rows.codes')\nnp.save('o', codec.decode(codes))",
    ),
    *(
        job
        for device in ("numpy", "opencl", "verilator", "cocotb", "amaranth")
        for job in _on_device(device)
    ),
    Job("select a.mtx", "select_format(read_sparse('a.mtx'))"),
    Job("show x.npy --codec codec.quadir"),
    Job("pack rows.codes --weights w.npy"),
    Job("simulate rows.codes --weights w.npy"),
    Job("profile rows.codes --weights w.npy"),
    Job("profile a.mtx --kernel spmv"),
    Job("run x.npy"),
    Job("plan x.npy --board alveo_u55c --snr 10"),
]


def write_inputs(folder: Path, rows: int, nonzeros: int) -> None:
    for name in ("x.npy", "x.csv"):
        write_rows(folder / name, (rows, COLUMNS), drifting_rows(rows))
    np.save(folder / "w.npy", np.random.default_rng(1).standard_normal((COLUMNS, 4)))
    io.mmwrite(folder / "a.mtx", many_valued(nonzeros))
    data = quadir.read_rows(folder / "x.npy")
    codec = quadir.Quadir(bits=256, max_rank=64).fit(data)
    codec.save(folder / "codec.quadir")
    quadir.encode_to_file(codec, data, folder / "rows.codes", codec_path=folder / "codec.quadir")


def fastest(arguments: list[str], folder: Path) -> tuple[float, str]:
    """The seconds and the output of Python's quickest run."""
    runs: list[tuple[float, str]] = []
    while len(runs) < 2 or (len(runs) <= RUNS and sum(run[0] for run in runs) < SECONDS):
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(arguments)} failed: {done.stderr}")
        runs.append((time.perf_counter() - start, done.stdout))
    return min(runs)


def measure(job: Job, folder: Path) -> dict[str, float]:
    """`share` is the command's time over the library's start-up plus 1.5 times its calls."""
    seconds, _ = fastest(["-m", "quadir", *job.command.split()], folder)
    if job.calls is None:
        return {"seconds": seconds}
    names = ", ".join(name for name in quadir.__all__ if f"{name}(" in job.calls)
    whole, output = fastest(["-c", SCRIPT.format(names=names, calls=job.calls)], folder)
    allowed = whole + float(output) / 2
    return {"seconds": seconds, "library_seconds": whole, "share": seconds / allowed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", default="", metavar="TEXT", help="commands that hold this text")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    results = []
    for size in args.sizes:
        with tempfile.TemporaryDirectory(dir=args.out) as scratch:
            write_inputs(Path(scratch), *SIZES[size])
            for job in JOBS:
                if size in job.sizes and args.only in job.command:
                    cost = measure(job, Path(scratch))
                    results.append({"command": job.command, "size": size, **cost})
                    figures = "  ".join(f"{name} {value:.2f}" for name, value in cost.items())
                    print(f"{size:6}{job.command:54}{figures}", flush=True)
    write_json(args.out / "commands.json", results)


if __name__ == "__main__":
    main()
