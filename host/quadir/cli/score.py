"""`quadir score`."""

import argparse

from quadir.cli import options
from quadir.cli.coding import add_stored_codes_arguments, describe_scores, stored_codes
from quadir.cli.outcome import Outcome
from quadir.cli.streaming import default_device, on_device, stream_to_file
from quadir.readers import read_vectors
from quadir.scoring import ScoreTables

LISTED_SCORES = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stored_codes_arguments(parser)
    options.add_weights(parser, "in the data's units, as columns or as rows", required=True)
    options.add_out(parser, "the scores, as .npy, .csv or .tsv", "scores.npy")
    options.add_device(parser)
    options.add_scheduler(parser)


def run(args: argparse.Namespace) -> Outcome:
    options.protect_inputs(args.out, args.codes, args.codec, args.weights)
    stored, outcome = stored_codes(args, args.codes)
    codec = stored.codec
    weights = read_vectors(args.weights, codec.form_.columns, headings=codec.headings_)
    device = args.device or default_device()
    with on_device(device, ScoreTables.from_codec(codec, weights), args.scheduler) as score:
        stream_to_file(score, stored, weights.shape[1:], args.out, args.scheduler)

    outcome.include(describe_scores(stored.as_measured, weights))
    scores = outcome.report["scores"]
    if len(scores) > 1:
        for number, each in enumerate(scores[:LISTED_SCORES], 1):
            text = f"RMS error {each['rms_error']:.3g}, {each['snr_db']:.1f} dB"
            outcome.lines.append((f"  score {number}", text))
    if len(scores) > LISTED_SCORES:
        outcome.lines.append(("", f"and {len(scores) - LISTED_SCORES} more, which --json lists"))
    return outcome.include(Outcome({"device": device}, [("Device", device)])).wrote(args.out)
