"""`quadir boards`."""

import argparse
from collections.abc import Mapping
from dataclasses import asdict

from quadir.cli.outcome import Outcome, si
from quadir_platforms.catalogue import ALIASES, find_board, list_boards
from quadir_platforms.fitting import NAMES
from quadir_platforms.flows import Board

BOARD_HELP = "a name from `quadir boards`, an Amaranth module:Class, or a TOML file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="BOARD", help=f"{BOARD_HELP} (all)")


def describe_board(board: Board) -> str:
    chip = board.part or board.family
    return f"{board.title}: {chip}, {board.clock_mhz:g} MHz, {si(board.link_rate, 'B/s')}"


def describe_resources(resources: Mapping[str, int]) -> str:
    shown = (name for name in NAMES if resources.get(name) or name in ("dsps", "block_rams"))
    return ", ".join(f"{resources.get(name, 0):,} {NAMES[name]}" for name in shown)


def run(args: argparse.Namespace) -> Outcome:
    boards = [find_board(name) for name in args.names] or list_boards()
    short_names = {name: alias for alias, name in ALIASES.items()}
    lines = []
    for board in boards:
        alias = f" (or {short_names[board.name]})" if board.name in short_names else ""
        lines.append((board.name, describe_board(board) + alias))
        if args.names:
            size = describe_resources(board.resources) if board.resources else "size not known"
            lines += [("", size), ("", f"link: {board.link_source}")]
        lines.append(("", f"checked: {board.checked}"))
    return Outcome({"boards": [asdict(board) for board in boards]}, lines)
