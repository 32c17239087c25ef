"""`quadir simulate`."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from quadir.cli import options
from quadir.cli.kernels import add_job_arguments, chosen_kernel, describe_kernel
from quadir.cli.outcome import Outcome
from quadir.cli.verification import default_simulator, verify
from quadir.outputs import atomic_path, write_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without an input, bundled data is used. Without --rows, some seconds' worth."
    options.add_simulator(parser, "--device")
    parser.add_argument(
        "--waves",
        nargs="?",
        const="waves.vcd",
        type=Path,
        metavar="FILE",
        help="dump every signal to a .vcd file (waves.vcd), in --out if that is given",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="a folder to keep report.json in")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> Outcome:
    waves = (args.out or Path()) / args.waves if args.waves else None
    if waves and waves.suffix != ".vcd":
        raise ValueError(f"--waves takes the name of a .vcd file, got {args.waves}")
    workload = chosen_kernel(args).workload(args)
    with atomic_path(waves) if waves else nullcontext() as scratch:
        checked = verify(
            workload,
            args.simulator or default_simulator(),
            whole=args.rows is not None,
            seed=args.seed or 0,
            waves=scratch,
        )
    outcome = workload.description.include(describe_kernel(workload.params))
    outcome.include(checked, "simulation")
    if args.out:
        write_json(args.out / "report.json", outcome.report)
    return outcome.wrote(waves) if waves else outcome
