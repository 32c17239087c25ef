"""`quadir simulate`."""

import argparse
import time
from pathlib import Path

from quadir.cli import options
from quadir.cli.kernels import Workload, add_job_arguments, chosen_kernel, describe_kernel
from quadir.cli.outcome import Outcome
from quadir.cli.verification import default_simulator, verify
from quadir.outputs import prepare_file, write_json
from quadir.reports.junit import write_junit
from quadir_hw.catalogue import identify
from quadir_sim.design import Design
from quadir_sim.links import open_link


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
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write the result as JUnit XML")
    own = parser.add_argument_group("your own Verilog, in place of the generated kernel")
    own.add_argument(
        "--rtl", action="append", metavar="FILE", help="a source file; repeat it for each"
    )
    own.add_argument("--top", metavar="MODULE", help="has the same ports as a generated kernel")
    add_job_arguments(parser)


def _own_design(
    args: argparse.Namespace, simulator: str, workload: Workload, waves: Path | None
) -> Design | None:
    """The user's Verilog, if any. The workload then follows the kernel that is inside it."""
    if bool(args.rtl) != bool(args.top):
        raise ValueError("--rtl and --top go together")
    if not args.rtl:
        return None
    design = Design.from_files(args.rtl, args.top, args.port_bits)
    with open_link(simulator, design, waves=waves) as link:
        found = identify(link)
    if found.kernel != args.kernel:
        raise ValueError(f"{args.top} holds another kernel; pass --kernel {found.kernel}")
    workload.params = found
    return design


def _simulate(args: argparse.Namespace) -> Outcome:
    waves = (args.out or Path()) / args.waves if args.waves else None
    if waves and waves.suffix != ".vcd":
        raise ValueError(f"--waves takes the name of a .vcd file, got {args.waves}")
    if waves:
        prepare_file(waves)
    simulator = args.simulator or default_simulator()
    workload = chosen_kernel(args).workload(args)
    design = _own_design(args, simulator, workload, waves)
    whole, seed = args.rows is not None, args.seed or 0
    checked = verify(workload, simulator, whole=whole, seed=seed, waves=waves, design=design)
    outcome = workload.description.include(describe_kernel(workload.params))
    outcome.include(checked, "simulation")
    if args.out:
        write_json(args.out / "report.json", outcome.report)
    return outcome.wrote(waves) if waves else outcome


def run(args: argparse.Namespace) -> Outcome:
    if args.junit is None:
        return _simulate(args)
    case = f"{args.top or args.kernel} matches the golden model"
    started = time.monotonic()
    try:
        outcome = _simulate(args)
    except (ValueError, RuntimeError, OSError) as error:
        write_junit(args.junit, case, time.monotonic() - started, "", str(error))
        raise
    write_junit(args.junit, case, time.monotonic() - started, outcome.text(), outcome.failure)
    return outcome
