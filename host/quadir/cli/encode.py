"""`quadir encode`."""

import argparse

from quadir.cli import options
from quadir.cli.coding import (
    add_codec_arguments,
    codec_file,
    describe_codec,
    fit_or_load,
    read_weights,
)
from quadir.cli.data import DATA_HELP, add_data_arguments, read_data
from quadir.cli.outcome import Outcome
from quadir.codes_file import MAGIC, named_by_content
from quadir.encoding import encode_to_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Without --codec FILE, a codec is fitted first and saved beside the codes. "
        "An interrupted encode continues when the same command is run again."
    )
    parser.add_argument("inputs", nargs="+", metavar="DATA", help=DATA_HELP)
    options.add_out(parser, "the codes", "rows.codes")
    options.add_weights(parser, "for a new codec to spend its bits on")
    options.add_scheduler(parser)
    add_codec_arguments(parser)
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> Outcome:
    codec_path = codec_file(args)
    if codec_path and args.weights:
        raise ValueError("--weights does not apply to a fitted codec")
    options.protect_inputs(args.out, *args.inputs, codec_path, args.weights, args.column_weights)
    options.protect_other_kinds(args.out, "a file of codes", MAGIC)
    rows, outcome = read_data(args)
    codec = fit_or_load(args, rows, read_weights(args, rows.shape[1]))
    written = [args.out]
    if codec_path is None:
        # Named by content, so that no codec which other codes need is replaced.
        codec_path = named_by_content(args.out, codec.fingerprint)
        codec.save(codec_path)
        written.append(codec_path)
    encoded = encode_to_file(codec, rows, args.out, codec_path=codec_path, scheduler=args.scheduler)

    energies = encoded.energies
    text = f"{energies.row_snr_db:.1f} dB on these rows"
    if codec.snr_of != "rows":
        text += f", {energies.snr_db:.1f} dB on their {codec.snr_of}"
    lines = [("Encoded", f"{text} (measured)")]
    if encoded.resumed_rows:
        lines.append(("Resumed", f"after {encoded.resumed_rows:,} rows"))
    report = {
        "snr_db": energies.snr_db,
        "row_snr_db": energies.row_snr_db,
        "resumed_rows": encoded.resumed_rows,
    }
    outcome.include(describe_codec(codec)).include(Outcome(report, lines), "encoded")
    return outcome.wrote(*written)
