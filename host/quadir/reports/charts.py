"""Charts of error, rates and time. Matplotlib loads only when one is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

OURS, OTHERS = "#1f6fd0", "#a3adb8"


def new_axes(**labels: Any) -> tuple[Figure, Axes]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    return figure, figure.add_subplot(**labels)


def draw_error_against_bits(
    bits: int, snr_db: float, pca_curves: Mapping[int, NDArray], pca_bits: int | None
) -> Figure:
    """`pca_curves` has, for each word width, PCA's SNR with 1, 2, 3... components."""
    figure, axis = new_axes(xlabel="bits a row", ylabel="SNR in dB (higher is less error)")
    most = 2 * max(bits, pca_bits or 2 * bits)
    for (word, curve), style in zip(pca_curves.items(), ("-", "--", ":"), strict=False):
        shown = curve[: max(2, most // word)]
        sizes = word * np.arange(1, len(shown) + 1)
        axis.plot(sizes, shown, style, color="#6b7682", label=f"PCA, {word}-bit words")
    if pca_bits is not None:
        axis.plot([bits, pca_bits], [snr_db, snr_db], color=OURS, linewidth=1)
    axis.plot(bits, snr_db, "o", color=OURS, markersize=9, label="this codec")
    axis.set_xlim(left=0)
    axis.legend(fontsize="small", loc="lower right")
    return figure


def draw_bars(names: Sequence[str], series: Mapping[str, Sequence[float]], unit: str) -> Figure:
    """One or two bars for each name; the first series is the product's."""
    from matplotlib.ticker import EngFormatter

    figure, axis = new_axes(xlabel=unit)
    height = 0.8 / len(series)

    def number(value: float, place: float | None = None) -> str:
        return EngFormatter()(value) if value >= 1000 else f"{value:g}"

    for index, ((label, values), colour) in enumerate(
        zip(series.items(), (OURS, OTHERS), strict=False)
    ):
        places = np.arange(len(names)) + (index - (len(series) - 1) / 2) * height
        bars = axis.barh(places, values, height, color=colour, label=label)
        texts = [number(float(f"{value:.3g}")) for value in values]
        axis.bar_label(bars, texts, padding=3, fontsize="small")
    axis.set_yticks(range(len(names)), names, parse_math=False)
    axis.xaxis.set_major_formatter(number)
    axis.locator_params(axis="x", nbins=5)
    axis.invert_yaxis()
    axis.margins(x=0.18)
    if len(series) > 1:
        figure.legend(fontsize="small", loc="outside upper right", ncols=2)
    return figure


def draw_timeline(events: Sequence[Mapping[str, Any]]) -> Figure:
    """Each event has a `stage`, and its `start` and `end` in seconds."""
    figure, axis = new_axes(xlabel="milliseconds")
    stages = list(dict.fromkeys(event["stage"] for event in events))
    for place, stage in enumerate(stages):
        spans = [(e["start"], e["end"] - e["start"]) for e in events if e["stage"] == stage]
        colours = (OURS, "#7fb0ea")
        axis.broken_barh(1e3 * np.array(spans), (place - 0.3, 0.6), color=colours)
    axis.set_yticks(range(len(stages)), stages)
    axis.set_ylim(len(stages) - 0.4, -0.6)
    return figure
