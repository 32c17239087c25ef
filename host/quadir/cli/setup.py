"""`quadir setup`."""

import argparse
import sys
from functools import partial

from quadir.cli.outcome import Outcome
from quadir_sim.setup import ask_on_terminal, setup

_ORIGINS = {
    "kept": "already works",
    "conda-forge": "installed from conda-forge",
    "apt": "installed from the system's packages",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="use sudo without asking, if needed")


def run(args: argparse.Namespace) -> Outcome:
    confirm = (lambda question: True) if args.yes else ask_on_terminal
    tools = setup(confirm=confirm, say=partial(print, file=sys.stderr))
    return Outcome({"tools": tools}, [(name, _ORIGINS[origin]) for name, origin in tools.items()])
