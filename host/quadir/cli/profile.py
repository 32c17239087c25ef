"""`quadir profile`."""

import argparse

from quadir.cli import options
from quadir.cli.footprint import describe_footprint
from quadir.cli.kernels import add_job_arguments, chosen_kernel
from quadir.cli.outcome import Outcome
from quadir.cli.streaming import default_device
from quadir.devices import open_device
from quadir.outputs import atomic_folder
from quadir_sim.links import SIMULATORS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without an input, bundled data is used. Rows repeat up to a steady size."
    options.add_device(parser)
    options.add_out(parser, "where to write report.json and report.html", "quadir-out/profile")
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> Outcome:
    name = args.device or default_device()
    if name.startswith("serial:"):
        from quadir.cli.replay import profile_board

        outcome = profile_board(args, name)
    else:
        workload = chosen_kernel(args).workload(args)
        fixed = {"params": workload.params} if name in SIMULATORS else {}
        with open_device(name, **fixed) as device:
            outcome = workload.description.include(workload.profile(device), "stream")
        outcome.include(describe_footprint(workload.params))
    with atomic_folder(args.out) as folder:
        outcome.save(folder, "Quadir profile")
    return outcome.wrote(args.out / "report.json", args.out / "report.html")
