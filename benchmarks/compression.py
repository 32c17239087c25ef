"""Error against bits for Quadir and its peers, on every data set in a folder.

python -m benchmarks.compression DATA_FOLDER --out DIR
"""

import argparse
import functools
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.compression_methods import FAISS_PEERS, Split, measure, measure_faiss
from quadir.codecs import FixedPointQuadir, Quadir
from quadir.codecs.baseline import WORD_BITS, RangeScaledPCA
from quadir.codecs.quality import snr_db
from quadir.codecs.rates import distortion
from quadir.codecs.sampling import principal_axes
from quadir.outputs import write_json

BITS = (64, 128, 256)
MOST_CREDIT = 4.0
WORD_CHOICES = {"6, 8 or 10": WORD_BITS, "4, 6, 8 or 10": (4, *WORD_BITS)}


class FixedPointRivals:
    """The bits that range-scaled PCA or the paper's algorithm need for a given SNR."""

    def __init__(self, split: Split) -> None:
        self._split = split
        self.paper_snr_db = functools.cache(self._paper_snr_db)
        self.pca = RangeScaledPCA(split.training, split.held_back)

    def _paper_snr_db(self, bits: int, word: int) -> float:
        codec = FixedPointQuadir(max(1, bits // word), word)
        return measure(self._split, codec.fit, codec.encode, codec.decode).snr_db

    def saving(self, bits: int, reached: float, words: Sequence[int]) -> float:
        """How many times more bits the better of the two needs; at most 4, as where neither can."""
        needed = min(self.pca.bits_for(reached, words) or np.inf, MOST_CREDIT * bits)
        for word in words:
            # No linear codec beats unrounded PCA, which rules out most ranks without a fit.
            least = (self.pca.bits_for(reached - 0.1, [32]) or np.inf) / 32
            rank = int(np.ceil(needed / word)) - 1
            while rank >= least and self.paper_snr_db(rank * word, word) >= reached:
                needed, rank = rank * word, rank - 1
        return needed / bits


def compare(rows: np.ndarray, sizes: Sequence[int], cache: Path | None) -> list[dict[str, Any]]:
    """One record per size. FAISS takes part if there is a `cache` for its results."""
    split = Split.of(rows)
    rivals = FixedPointRivals(split)
    variances, _ = principal_axes(split.training, min(rows.shape))
    records = []
    for bits in sizes:
        codec = Quadir(bits)
        ours = measure(split, codec.fit, codec.encode, codec.decode)
        methods = {"Quadir": asdict(ours)}
        if cache:
            methods |= {p: asdict(measure_faiss(p, split, bits, cache)) for p in FAISS_PEERS}
        others = {
            "Range-scaled PCA": rivals.pca.snr_db(bits),
            "FixedPointQuadir": max(rivals.paper_snr_db(bits, word) for word in WORD_BITS),
            "Gaussian rate-distortion": snr_db(variances.sum(), distortion(variances, bits)),
        }
        methods |= {name: {"snr_db": value} for name, value in others.items()}
        savings = {k: rivals.saving(bits, ours.snr_db, words) for k, words in WORD_CHOICES.items()}
        records.append({"bits": bits, "methods": methods, "savings": savings})
    return records


def summarise(records: Sequence[dict[str, Any]]) -> dict[str, float]:
    summary = {
        f"times fewer bits than fixed point at {words} bits": geometric_mean(
            record["savings"][words] for record in records
        )
        for words in WORD_CHOICES
    }
    runs = [record["methods"] for record in records if "RQ" in record["methods"]]
    if runs:
        leads = [r["Quadir"]["snr_db"] - max(r[p]["snr_db"] for p in FAISS_PEERS) for r in runs]
        summary["mean lead over the best FAISS peer, dB"] = fmean(leads)
        summary["least lead over the best FAISS peer, dB"] = min(leads)
        summary["times faster to fit than RQ"] = geometric_mean(
            run["RQ"]["fit_seconds"] / run["Quadir"]["fit_seconds"] for run in runs
        )
        summary["times faster to encode than RQ"] = geometric_mean(
            run["Quadir"]["rows_per_second"] / run["RQ"]["rows_per_second"] for run in runs
        )
    return summary


def draw(results: dict[str, list[dict[str, Any]]], path: Path) -> None:
    lines = len(results) // 4 + 1
    figure = Figure(figsize=(12, 2.9 * lines), layout="constrained")
    panels = figure.subplots(lines, 4, squeeze=False).ravel()
    styles: dict[str, dict[str, Any]] = {
        "Quadir": {"linewidth": 2.5, "zorder": 3},
        "Gaussian rate-distortion": {"color": "black", "linestyle": ":", "marker": ""},
    }
    for panel, (name, records) in zip(panels, results.items(), strict=False):
        sizes = [record["bits"] for record in records]
        for method in records[0]["methods"]:
            reached = [record["methods"][method]["snr_db"] for record in records]
            panel.plot(sizes, reached, label=method, **{"marker": "."} | styles.get(method, {}))
        panel.set_xscale("log", base=2)
        panel.set_xticks(sizes, map(str, sizes))
        panel.set(title=name, xlabel="bits per row", ylabel="SNR on held-back rows (dB)")
        panel.grid(alpha=0.3)
    for panel in panels[len(results) :]:
        panel.axis("off")
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.savefig(path, dpi=80)


def data_sets(folder: Path) -> dict[str, np.ndarray]:
    """Each .npy file's array, and each .npz file's array `X`."""
    found = {path.stem: np.load(path) for path in sorted(folder.glob("*.np[yz]"))}
    if not found:
        raise SystemExit(f"{folder} holds no .npy or .npz file")
    return {
        name: data if isinstance(data, np.ndarray) else data["X"] for name, data in found.items()
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--bits", type=int, nargs="+", default=BITS)
    parser.add_argument("--no-faiss", action="store_true", help="leave out the slow peers")
    options = parser.parse_args(arguments)
    cache = None if options.no_faiss else options.out / "faiss-cache"
    Quadir(16).fit(np.random.default_rng(0).normal(size=(64, 4)))  # compile outside the timings
    results = {}
    for name, rows in data_sets(options.folder).items():
        results[name] = compare(rows, options.bits, cache)
        for record in results[name]:
            figures = (f"{method} {r['snr_db']:.2f}" for method, r in record["methods"].items())
            print(f"{name} at {record['bits']} bits, dB:", "; ".join(figures), flush=True)
    records = [record for found in results.values() for record in found]
    summaries = {
        f"{b} bits": summarise([r for r in records if r["bits"] == b]) for b in options.bits
    }
    summaries["all"] = summarise(records)
    for title, summary in summaries.items():
        print(title, *(f"  {value:6.2f} {name}" for name, value in summary.items()), sep="\n")
    write_json(options.out / "compression.json", {"summary": summaries, "data_sets": results})
    draw(results, options.out / "compression.png")


if __name__ == "__main__":
    main()
