"""`quadir decode`."""

import argparse
from contextlib import nullcontext

from quadir.cli import options
from quadir.cli.coding import add_stored_codes_arguments, stored_codes
from quadir.cli.outcome import Outcome
from quadir.cli.streaming import on_device, stream_to_file
from quadir.reconstruction import RowTables


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stored_codes_arguments(parser)
    options.add_out(parser, "the rows, as .npy, .csv or .tsv", "decoded.npy")
    options.add_device(parser, "none: the codec itself, in floating point")
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> Outcome:
    options.protect_inputs(args.out, args.codes, args.codec)
    stored, outcome = stored_codes(args, args.codes)
    codec = stored.codec
    with (
        on_device(args.device, RowTables.from_codec(codec), args.scheduler)
        if args.device
        else nullcontext(codec.decode)
    ) as decode:
        stream_to_file(decode, stored, (codec.form_.columns,), args.out, args.scheduler)
    return outcome.wrote(args.out)
