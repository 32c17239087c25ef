"""`quadir select collect`."""

import argparse
from pathlib import Path

import numpy as np

from quadir.cli import options
from quadir.cli.outcome import Outcome
from quadir.cli.select import add_device
from quadir.devices.opencl.device import OpenCLDevice
from quadir.selection.collection import collect
from quadir.selection.corpus import FEWEST_NONZEROS, MOST_NONZEROS, USUAL_NONZEROS, Corpus
from quadir.selection.labels import MOST_LABELS, LabelFolder, Labels
from quadir_hw.spmv.job import FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_arguments(parser, 9200)
    options.add_out(parser, "where labels are kept, and resumed from", "quadir-out/labels")


def add_corpus_arguments(parser: argparse.ArgumentParser, count: int, least: int = 1) -> None:
    parser.add_argument(
        "matrices",
        nargs="?",
        type=Path,
        help="a folder of real matrices, from which half the corpus is derived (none)",
    )
    add_device(parser)
    parser.add_argument(
        "--count",
        type=options.positive,
        default=count,
        metavar="N",
        help=f"matrices to time, {least} to {MOST_LABELS:,} ({count:,})",
    )
    parser.add_argument(
        "--nonzeros",
        type=options.positive,
        default=USUAL_NONZEROS,
        metavar="N",
        help=f"their median size, {FEWEST_NONZEROS:,} to {MOST_NONZEROS:,} ({USUAL_NONZEROS:,})",
    )
    options.add_seed(parser, "the corpus")


def run(args: argparse.Namespace) -> Outcome:
    corpus = Corpus(args.matrices, args.seed, args.nonzeros)
    with OpenCLDevice(args.device) as device:
        return collected(device, corpus, args.count, args.out)[1].wrote(args.out)


def collected(
    device: OpenCLDevice, corpus: Corpus, count: int, folder: Path
) -> tuple[Labels, Outcome]:
    labels = collect(device, corpus, count, LabelFolder(folder))
    outcome = describe_labels(labels, device.description)
    outcome.report["left_out"] = corpus.left_out
    outcome.lines += [("Left out", reason) for reason in corpus.left_out]
    return labels, outcome


def describe_labels(labels: Labels, device: str) -> Outcome:
    wins = np.bincount(labels.seconds.argmin(axis=1), minlength=len(FORMATS))
    fastest = dict(zip(FORMATS, wins.tolist(), strict=True))
    generated = int(np.sum(labels.origins == "generated"))
    report = {"device": device, "labels": len(labels), "generated": generated, "fastest": fastest}
    lines = [
        ("Device", device),
        ("Labels", f"{len(labels):,} matrices, {len(labels) - generated:,} of them from real ones"),
        ("Fastest", ", ".join(f"{name} {n:,}" for name, n in fastest.items()) + " (measured)"),
    ]
    return Outcome(report, lines)
