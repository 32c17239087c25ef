"""`quadir demo`: `quadir run` on the bundled rows."""

import argparse

from quadir.cli import run as main_job
from quadir.cli.outcome import Outcome

# The digits have only 64 small columns, for which the usual 256 bits would be no test.
BITS = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    main_job.add_job_options(parser)
    parser.set_defaults(inputs=[])


def run(args: argparse.Namespace) -> Outcome:
    if args.bits is None and args.snr is None and args.codec in (None, "quadir"):
        args.bits = BITS
    return main_job.run(args)
