"""The `quadir` command.

Each command is a module here with `add_arguments(parser)` and `run(args) -> Outcome`. Only the
chosen one is imported, which keeps `quadir --help` quick.
"""

import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = {
    "demo": "run the main job on bundled data",
    "run": "compress rows, generate the kernel, prove it and measure it",
    "fit": "fit a codec to rows",
    "encode": "turn rows into codes",
    "decode": "turn codes back into rows",
    "score": "score stored codes against weight vectors",
    "show": "draw original rows beside their reconstructions",
    "generate": "write a kernel's Verilog, manifest and FuseSoC core",
    "pack": "write request packets and expected replies, to drive the RTL without Python",
    "simulate": "check a kernel's gateware against the golden model",
    "profile": "measure a device's throughput",
    "spmv": "multiply a sparse matrix by a vector, and compare the four formats",
    "select": "predict the fastest sparse format for a matrix on an OpenCL device",
    "select adapt": "tune that prediction to a device, in minutes",
    "select collect": "time the four formats on a corpus of matrices",
    "select train": "train selectors on those times",
    "select evaluate": "score selectors on held-out matrices",
    "plan": "choose the bits and the kernel for a board, and name what limits it",
    "build": "take a kernel to a board: a project, and a bitstream where the tools are installed",
    "boards": "list the boards, and how far each has been checked",
    "devices": "list the devices on this machine",
    "setup": "install the simulators and an OpenCL runtime",
}


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *unused: object) -> None:  # type: ignore[override]
        from importlib.metadata import version

        print("quadir", version("quadir"))
        parser.exit()


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="quadir",
        description="Compress data, and compute on the compressed stream in generated gateware.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    if " ".join(argv[:2]) in COMMANDS:
        argv = [" ".join(argv[:2]), *argv[2:]]
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv and argv[0] == name:
            module = import_module(f"{__name__}.{name.replace(' ', '.')}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print the report as JSON")
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def _execute(argv: Sequence[str]) -> str | None:
    """Run a command and print its report. Returns the reason if the report records a failure."""
    args = _parse(argv)
    from quadir import progress

    with progress.shown():
        outcome = args.run(args)
    print(json.dumps(outcome.report, indent=2) if args.json else outcome.text(), flush=True)
    return outcome.failure


def main(argv: Sequence[str] | None = None) -> int:
    # Unwind as on Ctrl-C, so that scratch files and tools are cleaned up. `nohup` still holds.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    try:
        failure = _execute(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        print("quadir: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        failure = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError as error:
        failure = f"out of memory. {error}"
    except (ValueError, RuntimeError) as error:
        failure = str(error)
    if failure is None:
        return 0
    print(f"quadir: error: {failure}", file=sys.stderr)
    return 1
