"""Format selection from scratch: labels on two devices, training, scores and transfer.

python -m benchmarks.selection MATRIX_FOLDER --out DIR [--second-device NAME]

Without a second device, Intel's OpenCL runtime for CPUs is installed to be one. Collection resumes.
The selectors in DIR/selectors are those to ship.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imsave

from quadir.reports.selectors import draw_speedups, draw_transfer
from quadir.selection.labels import LabelFolder
from quadir.selection.library import selectors_in
from quadir.selection.scores import all_picks, speedups
from tests.vendor_runtimes import intel_environment


def select(*arguments: object, variables: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", "quadir", "select", *map(str, arguments)]
    if subprocess.run(command, env=os.environ | (variables or {})).returncode:
        raise SystemExit(1)


def draw(out: Path) -> None:
    """The report's redrawings of the paper's figures, side by side."""
    held_out = LabelFolder(out / "labels").read()[0].held_out
    picks = all_picks(held_out, selectors_in(out / "selectors"))
    ratios = {kind: speedups(held_out, picks[kind], picks["tree"]) for kind in ("features", "cnn")}
    curves = json.loads((out / "report.json").read_text())["transfer"]["curves"]
    figures = [draw_speedups(ratios)]
    figures += [draw_transfer(curves, measure) for measure in ("within_5_percent", "seconds")]
    canvases = [FigureCanvasAgg(figure) for figure in figures]
    for canvas in canvases:
        canvas.draw()
    imsave(out / "selection.png", np.hstack([canvas.buffer_rgba() for canvas in canvases]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--count", type=int, default=9200)
    parser.add_argument("--second-count", type=int, default=2600)
    parser.add_argument("--second-device")
    args = parser.parse_args()
    first, second, selectors = (args.out / name for name in ("labels", "second", "selectors"))
    select("collect", args.folder, "--count", args.count, "--out", first)
    variables = None if args.second_device else intel_environment(args.out.resolve(), "cpu")
    # Other matrices than the first device's, which the selectors will have seen.
    options = ["--count", args.second_count, "--seed", 1, "--out", second]
    device = args.second_device or "opencl:1.0"  # Quadir's own PoCL comes first
    select("collect", args.folder, *options, "--device", device, variables=variables)
    select("train", first, "--out", selectors)
    select("evaluate", first, "--selectors", selectors, "--transfer", second, "--out", args.out)
    draw(args.out)


if __name__ == "__main__":
    main()
