"""`quadir select adapt`."""

import argparse
import hashlib
import json
import shutil

from quadir.cli.outcome import Outcome
from quadir.cli.select.collect import add_corpus_arguments, collected
from quadir.cli.select.evaluate import score_lines
from quadir.devices.opencl.device import OpenCLDevice
from quadir.selection.adaptation import LEAST_LABELS, adapt
from quadir.selection.corpus import Corpus
from quadir.selection.library import adapted_path
from quadir_hw.cache import cache_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser, 1200, LEAST_LABELS)
    parser.add_argument("--reset", action="store_true", help="go back to the shipped selector")


def run(args: argparse.Namespace) -> Outcome:
    if args.count < LEAST_LABELS:
        raise ValueError(f"--count must be at least {LEAST_LABELS}, got {args.count}")
    with OpenCLDevice(args.device) as device:
        hardware = device.description
        if args.reset:
            path = adapted_path(hardware)
            removed = str(path) if path.exists() else "nothing"
            path.unlink(missing_ok=True)
            lines = [("Device", hardware), ("Removed", removed), ("In use", "the shipped selector")]
            return Outcome({"device": hardware, "kept": "shipped"}, lines)
        corpus = Corpus(args.matrices, args.seed, args.nonzeros)
        # An interrupted run resumes from the cache. A finished one leaves nothing to go stale.
        key = hashlib.sha256(json.dumps([hardware, corpus.recipe]).encode()).hexdigest()[:32]
        folder = cache_dir() / "labels" / key
        labels, outcome = collected(device, corpus, args.count, folder)
    report = adapt(labels, hardware)
    shutil.rmtree(folder)
    lines = score_lines("Held out", report["held_out"])
    lines.append(("In use", f"the {report['kept']} selector, which lost less time"))
    outcome.include(Outcome(report, lines))
    return outcome.wrote(adapted_path(hardware)) if report["kept"] == "adapted" else outcome
