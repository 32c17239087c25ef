"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import Any

from quadir.readers import split_array_name
from quadir_sim.links import SIMULATORS

_MARKED_BYTES = 512


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def whole(text: str) -> int:
    if not text.isdecimal() or int(text) >> 32:
        raise argparse.ArgumentTypeError(f"expected a whole number below 2**32, got {text!r}")
    return int(text)


def add_seed(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--seed", type=whole, default=0, metavar="N", help=f"the seed of {what} (0)"
    )


def add_out(parser: argparse.ArgumentParser, what: str, default: str) -> None:
    metavar = "FILE" if Path(default).suffix else "DIR"
    parser.add_argument(
        "--out", type=Path, default=Path(default), metavar=metavar, help=f"{what} ({default})"
    )


def add_weights(parser: argparse.ArgumentParser, purpose: str, *, required: bool = False) -> None:
    parser.add_argument(
        "--weights", metavar="FILE", required=required, help=f"weight vectors {purpose}"
    )


def add_device(parser: argparse.ArgumentParser, default: str = "opencl, or else numpy") -> None:
    parser.add_argument("--device", help=f"one of those that `quadir devices` lists ({default})")


def add_simulator(parser: argparse.ArgumentParser, *aliases: str) -> None:
    parser.add_argument(
        "--simulator", *aliases, choices=SIMULATORS, help="(cocotb, or else amaranth)"
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="share the work among a Dask scheduler's workers"
    )


def add_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", help="the top module's name, which prefixes every other module's")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that were set."""
    return {name: value for name in names if (value := vars(args).get(name)) is not None}


def protect_inputs(out: Path, *inputs: str | Path | None) -> None:
    """Refuse an output that would replace one of the command's own inputs."""
    if out.resolve() in input_files(*inputs):
        raise ValueError(f"writing {out} would replace an input; choose another --out")


def input_files(*inputs: str | Path | None) -> list[Path]:
    return [split_array_name(given)[0].resolve() for given in filter(None, inputs)]


def protect_other_kinds(out: Path, kind: str, mark: bytes) -> None:
    """Refuse to replace a file that lacks this kind's `mark`: --out was probably a slip."""
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as stream:
            if mark not in stream.read(_MARKED_BYTES):
                raise ValueError(f"{out} is not {kind}, and would be lost; choose another --out")
