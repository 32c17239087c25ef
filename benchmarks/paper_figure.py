"""Figure 2 of the Quadir paper, redrawn, with range-scaled PCA and the default codec added.

python -m benchmarks.paper_figure --out DIR

The paper gives neither its distribution nor its binary point. Here the entries are uniform on
[0, 1), and a word has 4 fraction bits. As in the paper, PCA does not centre, and the error is the
Frobenius norm over the whole matrix, most of which was fitted on. Codebooks can memorise rows,
so Quadir is also shown on a second such matrix. It runs at low effort.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from quadir.codecs import FixedPointQuadir, Quadir
from quadir.codecs.base import Codec
from quadir.codecs.baseline import RangeScaledPCA
from quadir.codecs.fixed_point import Words
from quadir.codecs.sampling import principal_axes
from quadir.outputs import write_json
from quadir_platforms.links import PAPER_LINKS

SHAPE = (3000, 1000)
RANKS = (5, 20, 50, 100)
WORD_BITS = (4, 6, 8, 10)
FRACTION_BITS = 4
CLOCK_HZ = 100e6
STYLES = ("o-", ".-", ".--", ".-", ".:")

Curves = dict[str, list[dict[str, float]]]


def largest_rank(bytes_per_second: float, word_bits: int) -> int:
    """The most words that a link delivers on every clock."""
    return int(8 * bytes_per_second / CLOCK_HZ // word_bits)


def _measure(codec: Codec, X: np.ndarray, new: np.ndarray) -> dict[str, float]:
    start = time.process_time()
    codec.fit(X)
    seconds = time.process_time() - start
    fitted, unseen = (np.linalg.norm(Y - codec.decode(codec.encode(Y))) for Y in (X, new))
    return {"error": float(fitted), "error_on_new_rows": float(unseen), "seconds": seconds}


def curves(X: np.ndarray, ranks: Sequence[int], word_bits: int, fraction_bits: int) -> Curves:
    """Each method's error and CPU seconds to fit, at each rank or its number of bits."""
    start = time.process_time()
    _, axes = principal_axes(X, max(ranks))
    seconds = time.process_time() - start
    rounded = Words(word_bits, 2.0**-fraction_bits)(X @ axes.T)
    centred = X - X.mean(axis=0)
    scaled = np.linalg.norm(centred) / 10 ** (
        RangeScaledPCA(centred, centred).curve(word_bits) / 20
    )
    new = np.random.default_rng(1).random(X.shape)
    options = {"fraction_bits": fraction_bits, "center": False}
    ours = [_measure(Quadir(max(8, r * word_bits // 8 * 8), effort="low"), X, new) for r in ranks]
    return {
        "PCA": [
            {"error": float(np.linalg.norm(X - rounded[:, :r] @ axes[:r])), "seconds": seconds}
            for r in ranks
        ],
        "The paper's algorithm": [
            _measure(FixedPointQuadir(r, word_bits, **options), X, new) for r in ranks
        ],
        "Range-scaled PCA": [{"error": float(scaled[r - 1]), "seconds": seconds} for r in ranks],
        "Quadir, same bits": ours,
        "Quadir, on new rows": [point | {"error": point["error_on_new_rows"]} for point in ours],
    }


def draw(ranks: Sequence[int], results: dict[int, Curves], path: Path) -> None:
    figure = Figure(figsize=(12, 6), layout="constrained")
    panels = figure.subplots(2, len(results), squeeze=False, sharex=True, height_ratios=(2, 1))
    for (word_bits, methods), (errors, times) in zip(results.items(), panels.T, strict=True):
        for (method, points), style in zip(methods.items(), STYLES, strict=True):
            errors.plot(ranks, [point["error"] for point in points], style, label=method)
            times.semilogy(ranks, [point["seconds"] for point in points], style)
        limits = {name: largest_rank(rate, word_bits) for name, rate in PAPER_LINKS.items()}
        for name, limit in limits.items():
            errors.axvline(limit, color="grey", linewidth=0.7)
            place: dict[str, Any] = {"transform": errors.get_xaxis_transform(), "rotation": 90}
            errors.text(limit, 0.5, name, ha="right", va="center", size=7, color="grey", **place)
        errors.set_title(f"{word_bits}-bit words")
        times.set_xlabel("remaining dimensionality r")
    panels[0, 0].set_ylabel("reconstruction error")
    panels[1, 0].set_ylabel("CPU seconds to fit")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.savefig(path, dpi=80)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--shape", type=int, nargs=2, default=SHAPE)
    parser.add_argument("--ranks", type=int, nargs="+", default=RANKS)
    parser.add_argument("--fraction-bits", type=int, default=FRACTION_BITS)
    options = parser.parse_args(arguments)
    X = np.random.default_rng(0).random(options.shape)
    results = {}
    for word_bits in WORD_BITS:
        results[word_bits] = curves(X, options.ranks, word_bits, options.fraction_bits)
        for method, points in results[word_bits].items():
            figures = (f"{point['error']:7.1f} ({point['seconds']:4.1f} s)" for point in points)
            print(f"{word_bits:2} bits, {method:22}", *figures, flush=True)
    write_json(options.out / "paper_figure.json", {"ranks": options.ranks, "word_bits": results})
    draw(options.ranks, results, options.out / "paper_figure.png")


if __name__ == "__main__":
    main()
