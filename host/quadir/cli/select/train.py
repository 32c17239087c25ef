"""`quadir select train`."""

import argparse
import time
from pathlib import Path

from quadir import progress
from quadir.cli import options
from quadir.cli.outcome import Outcome
from quadir.cli.select.collect import describe_labels
from quadir.outputs import atomic_folder
from quadir.selection.labels import LabelFolder
from quadir.selection.library import SHIPPED, selectors_in
from quadir.selection.models import EVOLVEMENTS, KINDS, SUFFIX, is_installed, selector_class


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_label_arguments(parser)
    parser.add_argument(
        "--evolve",
        choices=EVOLVEMENTS,
        help="start from those of --selectors, and retrain all layers or the top (from scratch)",
    )
    options.add_seed(parser, "training")
    options.add_out(parser, f"where to write a {SUFFIX} file of each kind", "quadir-out/selectors")


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, help="a folder from `quadir select collect`")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, help="(all that can run here)")
    parser.add_argument(
        "--selectors",
        type=Path,
        default=SHIPPED,
        metavar="DIR",
        help="a folder from `quadir select train` (the shipped selectors)",
    )


def missing_kinds(args: argparse.Namespace) -> Outcome:
    left_out = not args.kinds and not is_installed("cnn")
    return Outcome(lines=[("Left out", "the CNN, which needs Quadir's `cnn` extra")] * left_out)


def run(args: argparse.Namespace) -> Outcome:
    if args.selectors != SHIPPED and not args.evolve:
        raise ValueError("--selectors is where --evolve starts from; add --evolve, or leave it out")
    labels, device = LabelFolder(args.labels).read()
    training = labels.training
    if args.evolve:
        starts = selectors_in(args.selectors, args.kinds)
        kinds = [kind for kind in starts if args.kinds or kind != "tree"]
    else:
        kinds = args.kinds or list(filter(is_installed, KINDS))
    classes = {kind: selector_class(kind) for kind in kinds}
    outcome = describe_labels(labels, device).include(missing_kinds(args))
    seconds = {}
    with atomic_folder(args.out) as folder:
        for kind in classes:
            progress.step(f"Training the {kind} selector")
            start = time.perf_counter()
            if args.evolve:
                selector = starts[kind].evolve(training, device, args.evolve, args.seed)
            else:
                selector = classes[kind].fit(training, device, args.seed)
            selector.save(folder / f"{kind}{SUFFIX}")
            seconds[kind] = time.perf_counter() - start
    took = ", ".join(f"{kind} in {value:.1f} s" for kind, value in seconds.items())
    lines = [("Trained", f"on {len(training):,} labels, the rest being held out: {took}")]
    outcome.include(Outcome({"trained_on": len(training), "seconds": seconds}, lines))
    return outcome.wrote(*(args.out / f"{kind}{SUFFIX}" for kind in classes))
