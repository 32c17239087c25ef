"""`quadir fit`."""

import argparse

from quadir.cli import options
from quadir.cli.coding import (
    add_codec_arguments,
    codec_file,
    describe_codec,
    describe_scores,
    fit_or_load,
    read_weights,
)
from quadir.cli.data import DATA_HELP, add_data_arguments, read_data
from quadir.cli.outcome import Outcome
from quadir.codecs.storage import FORMAT
from quadir.codes_file import keep_replaced_codec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="DATA", help=DATA_HELP)
    options.add_out(parser, "the codec", "codec.quadir")
    options.add_weights(parser, "whose scores the bits are spent on; --snr then applies to those")
    add_codec_arguments(parser)
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> Outcome:
    if codec_file(args):
        raise ValueError(f"{args.codec} is fitted already; `fit` takes --codec quadir or paper")
    options.protect_inputs(args.out, *args.inputs, args.weights, args.column_weights)
    options.protect_other_kinds(args.out, "a codec", FORMAT.encode())
    rows, outcome = read_data(args)
    weights = read_weights(args, rows.shape[1])
    codec = fit_or_load(args, rows, weights)
    keep_replaced_codec(args.out, codec)
    codec.save(args.out)
    outcome.include(describe_codec(codec))
    if weights is not None:
        outcome.include(describe_scores(codec, weights))
    return outcome.wrote(args.out)
