"""`quadir build`."""

import argparse
import math
import re
import shlex
from dataclasses import replace
from pathlib import Path

from quadir import progress
from quadir.building import REPORT, Build, build_project, program_board
from quadir.cli import coding, options
from quadir.cli.boards import BOARD_HELP, describe_board, describe_resources
from quadir.cli.kernels import add_job_arguments, chosen_kernel, describe_kernel
from quadir.cli.outcome import Outcome
from quadir.cli.plan_file import add_plan_argument, apply_plan
from quadir.outputs import write_json
from quadir_hw.kernel import KernelParams
from quadir_hw.shells.uart.protocol import DEFAULT_BAUD
from quadir_platforms import fitting
from quadir_platforms.catalogue import find_board
from quadir_platforms.flows import Board, Project, kernel_only, make_project

CARD_PORT_BITS, SMALL_PORT_BITS = 512, 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With an input or a fitted --codec, the kernel is sized to suit it. Sizes that you leave "
        f"out shrink to fit the board. The port has {SMALL_PORT_BITS} bits on a board with a UART."
    )
    add = parser.add_argument
    add("--board", metavar="NAME", help=BOARD_HELP)
    add_plan_argument(parser)
    add("--out", type=Path, metavar="DIR", help="the project's folder (quadir-out/BOARD)")
    stage = parser.add_mutually_exclusive_group()
    stage.add_argument("--program", action="store_true", help="load the board once it is built")
    stage.add_argument("--project-only", action="store_true", help="write the folder; run no tool")
    add("--kernel-only", action="store_true", help="no shell: resources and, on an ECP5, the clock")
    add(
        "--clock-mhz", type=float, metavar="F", help="the clock to meet, on a card or --kernel-only"
    )
    add("--baud", type=options.positive, metavar="N", help=f"the UART's rate ({DEFAULT_BAUD})")
    add("--force", action="store_true", help="go on though the estimate says that it cannot fit")
    add_job_arguments(parser)
    parser.set_defaults(port_bits=None)


def _board(args: argparse.Namespace, name: str | None) -> Board:
    if name is None:
        raise ValueError("give --board NAME or --plan FILE; `quadir boards` lists the boards")
    board = find_board(name)
    if not (board.flow or args.kernel_only):
        raise ValueError(f"{name} gives no flow or base, so it allows only --kernel-only and plans")
    if args.baud:
        from quadir_platforms.uart_boards import with_baud

        board = with_baud(board, args.baud)
    if args.clock_mhz is None:
        return board
    if not 1 <= args.clock_mhz < math.inf:
        raise ValueError(f"--clock-mhz must be at least 1, got {args.clock_mhz:g}")
    if board.baud and not args.kernel_only:
        raise ValueError(
            f"{board.name} runs from its {board.clock_mhz:g} MHz oscillator; drop --clock-mhz"
        )
    if board.flow == "intel" and not args.kernel_only:
        raise ValueError("Intel's compiler sets the clock itself; drop --clock-mhz")
    return replace(board, clock_mhz=args.clock_mhz)


def _design(args: argparse.Namespace, board: Board) -> tuple[KernelParams, Outcome]:
    """The kernel that the options ask for, with whatever they leave open cut down to fit."""
    has_data = args.inputs or coding.codec_file(args) or args.components
    free = {*fitting.SPEED_ONLY, *(() if has_data else ["max_rank"])}
    free -= options.given(args, *free).keys()
    args.port_bits = args.port_bits or (SMALL_PORT_BITS if board.baud else CARD_PORT_BITS)
    params, outcome = chosen_kernel(args).design(args)
    if fitting.can_estimate(board) and not args.force:
        if "lanes" not in free:
            free.discard("port_bits")  # a narrower port would take lanes with it
        smaller = fitting.shrink_to_fit(board, params, free, kernel_only=args.kernel_only)
        if smaller and smaller != params:
            outcome.lines.append(("Cut to fit", fitting.describe_changes(params, smaller)))
            return smaller, outcome
    return params, outcome


def _estimate(args: argparse.Namespace, board: Board, params: KernelParams) -> Outcome:
    if not fitting.can_estimate(board):
        return Outcome({"estimate": None}, [("Estimate", "none: this chip's size is not known")])
    if not args.force:
        fitting.require_fit(board, params, kernel_only=args.kernel_only)
    used = fitting.needs(board, params, kernel_only=args.kernel_only)
    return Outcome({"estimate": used}, [("Estimate", describe_resources(used))])


def _describe(build: Build, project: Project, board: Board, folder: Path) -> Outcome:
    command = f"cd {shlex.quote(str(folder))} && {shlex.join(project.command)}"
    result = build.report
    built = result is not None and result.timing_met is not False
    product = str(folder / project.product) if built else None
    outcome = Outcome(
        {
            "built": built,
            "bitstream": product if project.is_bitstream else None,
            "product": product,
            "fmax_mhz": result and result.fmax_mhz,
            "timing_met": result and result.timing_met,
            "resources": result and result.resources,
            "cached": build.cached,
            "missing_tools": build.missing,
            "folder": str(folder),
            "command": command,
        }
    )
    lines = outcome.lines
    if result is None:
        lines.append(("Not built", _why_not(build, project)))
        lines.append(("To build", command))
        return outcome
    source = "by the tools, from the cache" if build.cached else "by the tools"
    lines.append(("Resources", f"{describe_resources(result.resources)} (counted {source})"))
    if result.fmax_mhz:
        lines.append(("Timing", f"{result.fmax_mhz:.1f} MHz after routing"))
    if not built:
        outcome.failure = (
            f"the design misses timing: it reaches {result.fmax_mhz:.1f} MHz, against a clock of "
            f"{board.clock_mhz:g}; see the reports in {folder}, or try a smaller --port-bits"
        )
    elif product:
        lines.append(("Bitstream" if project.is_bitstream else "Wrote", product))
    return outcome


def _why_not(build: Build, project: Project) -> str:
    if any(tool.startswith("yowasp-") for tool in build.missing):
        return "the open tools are missing; install Quadir's `synthesis` extra"
    if build.missing:
        return f"not on the PATH: {', '.join(build.missing)}"
    if project.read_report is None:
        return "Quadir cannot read this toolchain's timing, so run it and check that yourself"
    return "--project-only was given"


def _device_name(board: Board, product: Path) -> str:
    if not board.baud:
        return f"fpga:{product}"
    return "serial:PORT" + f"@{board.baud}" * (board.baud != DEFAULT_BAUD)


def run(args: argparse.Namespace) -> Outcome:
    plan = apply_plan(args)
    board = _board(args, args.board or (plan.board if plan else None))
    if plan and args.inputs:
        raise ValueError("a plan fixes the kernel, so give no input beside --plan")
    params, design = (plan.params, Outcome()) if plan else _design(args, board)
    outcome = Outcome({"board": board.name, "kernel_only": args.kernel_only})
    outcome.lines += [("Board", describe_board(board)), ("Checked", board.checked)]
    outcome.include(design).include(describe_kernel(params)).include(_estimate(args, board, params))

    progress.step("Writing the project")
    project = (kernel_only.project if args.kernel_only else make_project)(board, params)
    can_program = project.is_bitstream and (project.program or not board.baud)
    if args.program and not can_program:
        raise ValueError(f"this build for {board.name} makes nothing that --program can load")
    name = re.sub(r"\W", "_", board.name) + "_kernel" * args.kernel_only
    folder = args.out or Path("quadir-out", name)
    build = build_project(project, folder, run_tools=not args.project_only)
    outcome.include(_describe(build, project, board, folder))
    outcome.report["programmed"] = False
    write_json(folder / REPORT, outcome.report)
    if args.program and outcome.report["built"]:
        program_board(project, folder)
        outcome.report["programmed"] = True
        write_json(folder / REPORT, outcome.report)
        outcome.lines.append(("Programmed", board.title))
    elif args.program and not outcome.failure:
        outcome.failure = f"nothing was built to load: {_why_not(build, project)}"
    if project.is_bitstream and not outcome.failure:
        outcome.lines.append(("Device", _device_name(board, folder / project.product)))
    return outcome
