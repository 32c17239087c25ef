"""`quadir generate`."""

import argparse
from pathlib import Path

from quadir.cli import options
from quadir.cli.kernels import add_job_arguments, chosen_kernel, describe_kernel
from quadir.cli.outcome import Outcome
from quadir.outputs import atomic_folder, write_texts
from quadir_hw.export import export_files
from quadir_hw.generated import default_name
from quadir_hw.kernel import KernelParams


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With an input or a fitted --codec, the kernel is sized to suit it."
    options.add_out(parser, "where to write", "quadir-out/rtl")
    options.add_name(parser)
    add_job_arguments(parser)


def write_design(folder: Path, params: KernelParams, name: str | None) -> tuple[str, list[str]]:
    """Write the Verilog, manifest and core file. Returns the top module's name, and theirs."""
    top = default_name(params) if name is None else name
    files = export_files(params, top)
    write_texts(folder, files)
    return top, list(files)


def run(args: argparse.Namespace) -> Outcome:
    params, outcome = chosen_kernel(args).design(args)
    with atomic_folder(args.out) as folder:
        _, names = write_design(folder, params, args.name)
    outcome.include(describe_kernel(params))
    outcome.lines.append(("Latency", f"{params.latency} clocks"))
    return outcome.wrote(*(args.out / name for name in names))
