"""`quadir select evaluate`."""

import argparse
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from quadir.cli import options
from quadir.cli.outcome import Outcome
from quadir.cli.select.collect import describe_labels
from quadir.cli.select.train import add_label_arguments, missing_kinds
from quadir.outputs import atomic_folder
from quadir.reports.charts import draw_bars
from quadir.reports.page import Chart, Headline
from quadir.reports.selectors import draw_speedups, draw_transfer
from quadir.selection.labels import LabelFolder, Labels
from quadir.selection.library import selectors_in
from quadir.selection.models import Selector
from quadir.selection.scores import ALWAYS_CSR, SECOND_RUN, Picks, all_picks, speedups, tables
from quadir.selection.transfer import transfer_curves

Lines = list[tuple[str, str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_label_arguments(parser)
    parser.add_argument(
        "--transfer",
        type=Path,
        metavar="LABELS",
        help="another device's labels, on which to compare the ways of retraining",
    )
    options.add_out(parser, "where to write report.json and report.html", "quadir-out/selection")


def run(args: argparse.Namespace) -> Outcome:
    labels, device = LabelFolder(args.labels).read()
    target = LabelFolder(args.transfer).read() if args.transfer else None
    selectors = selectors_in(args.selectors, args.kinds)
    outcome = describe_labels(labels, device).include(missing_kinds(args))
    held_out = labels.held_out
    picks = all_picks(held_out, selectors)
    outcome.include(_scores(held_out, picks)).include(_against_tree(held_out, picks))
    if target:
        outcome.include(_transfer(selectors, *target), "transfer")
    outcome.wrote(args.out / "report.json", args.out / "report.html")
    with atomic_folder(args.out) as folder:
        outcome.save(folder, "Sparse format selection")
    return outcome


def score_lines(title: str, table: dict[str, Any]) -> Lines:
    lines = [
        (title, f"{table['matrices']:,} matrices of {table['parents']:,} parents (measured)"),
        ("", "within 5%  strict  time over best  worst   recall/precision, %"),
    ]
    for name, scores in table["selectors"].items():
        formats = "  ".join(
            f"{format} {_percent(each['recall'])}/{_percent(each['precision'])}"
            for format, each in scores["formats"].items()
        )
        text = (
            f"{scores['within_5_percent']:9.1%} {scores['strict']:7.1%} "
            f"{scores['slowdown']:15.3f} {scores['worst_slowdown']:6.2f}   {formats}"
        )
        lines.append((f"  {name}", text))
    return lines


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.0f}"


def _scores(labels: Labels, picks: Mapping[str, Picks]) -> Outcome:
    found = tables(labels, picks)
    outcome = Outcome({"held_out": found})
    for group, table in found.items():
        outcome.lines += score_lines(f"Held out, {group}", table)
    scores = found["all"]["selectors"]
    lost = {name: 100 * (each["slowdown"] - 1) for name, each in scores.items()}
    best = min(lost.keys() - {ALWAYS_CSR, SECOND_RUN}, key=lambda name: (lost[name], name))
    outcome.headlines += [
        Headline(f"{scores[best]['within_5_percent']:.1%}", f"within 5%, by {best}", "measured"),
        Headline(f"{lost[best]:.1f}%", f"time lost by {best}", "measured"),
        Headline(f"{lost[ALWAYS_CSR]:.1f}%", f"time lost by {ALWAYS_CSR}", "measured"),
    ]
    draw = partial(draw_bars, list(lost), {"lost": list(lost.values())}, "% over the best format")
    caption = "Geometric mean on held-out parents. A second timing run shows what noise costs."
    outcome.charts.append(Chart("Time lost", "measured", caption, draw))
    return outcome


def _against_tree(labels: Labels, picks: Mapping[str, Picks]) -> Outcome:
    learned = [name for name in picks if name not in (ALWAYS_CSR, SECOND_RUN)]
    every = {n: speedups(labels, picks[n], picks["tree"]) for n in learned if "tree" in picks}
    ratios = {name: each for name, each in every.items() if each.size}
    if not ratios:
        return Outcome()
    report = {
        name: {
            "disagreements": len(each),
            "faster": float((each > 1).mean()),
            "mean": float(each.mean()),
            "most": float(each.max()),
        }
        for name, each in ratios.items()
    }
    text = (
        "differs on {disagreements:,}, faster on {faster:.0%}; mean {mean:.2f}x, up to {most:.2f}x"
    )
    lines = [(f"{name} against tree", text.format(**each)) for name, each in report.items()]
    caption = "On the held-out matrices where a selector and the tree disagree."
    chart = Chart("Speed over the tree", "measured", caption, partial(draw_speedups, ratios))
    return Outcome({"against_tree": report}, lines, charts=[chart])


def _transfer(selectors: Mapping[str, Selector], labels: Labels, device: str) -> Outcome:
    curves = {name: list(transfer_curves(each, labels, device)) for name, each in selectors.items()}
    held_out = labels.held_out
    floor = tables(held_out, all_picks(held_out, {}))["all"]
    lines = [("Transfer to", device), *score_lines("Held out there", floor)]
    lines.append(("Retrained", "labels: share within 5%, and seconds to train (measured)"))
    for name, records in curves.items():
        for method in dict.fromkeys(record["method"] for record in records):
            text = "{labels:,}: {within_5_percent:.1%} {seconds:.1f} s"
            points = (text.format(**record) for record in records if record["method"] == method)
            lines.append((f"  {name}, {method}", "   ".join(points)))
    caption = f"Retraining for {device}, scored on its held-out parents."
    charts = [
        Chart(title, "measured", caption, partial(draw_transfer, curves, measure))
        for title, measure in (("Transfer", "within_5_percent"), ("Its cost", "seconds"))
    ]
    return Outcome({"device": device, "held_out": floor, "curves": curves}, lines, charts=charts)
