"""Figures 2 and 3 of Zhao, Li, Liao and Shen, from our own measurements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quadir.reports.charts import OTHERS, OURS, new_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SPEEDUP_EDGES = (0.8, 0.95, 1.05, 1.25, 1.5, 2)
_LINES = {"from scratch": ":", "continuous": "-", "top": "--"}
_COLOURS = {"features": OURS, "cnn": "#d9730d"}


def draw_speedups(speedups: Mapping[str, NDArray]) -> Figure:
    """For each selector, its speed over the tree's on the matrices where they disagree."""
    figure, axis = new_axes(xlabel="speed over the tree's pick", ylabel="% of the disagreements")
    places, width = np.arange(len(_SPEEDUP_EDGES) + 1), 0.8 / len(speedups)
    for index, (name, ratios) in enumerate(speedups.items()):
        counts = np.bincount(np.digitize(ratios, _SPEEDUP_EDGES), minlength=len(places))
        label = f"{name}: mean {ratios.mean():.2f}x on {len(ratios):,}"
        left = places + 0.1 + index * width
        shares, colour = 100 * counts / len(ratios), _COLOURS.get(name, OTHERS)
        axis.bar(left, shares, width, align="edge", color=colour, label=label)
    axis.set_xticks(places[1:], [f"{edge:g}x" for edge in _SPEEDUP_EDGES])
    axis.margins(y=0.25)
    axis.legend(fontsize="small")
    return figure


def draw_transfer(curves: Mapping[str, Sequence[dict[str, Any]]], measure: str) -> Figure:
    """`within_5_percent` or `seconds` against new labels, for each selector and method."""
    accuracy = measure != "seconds"
    figure, axis = new_axes(
        xlabel="labels from the new device",
        ylabel="% of picks within 5% of the best" if accuracy else "seconds to retrain",
        xscale="log",
        yscale="linear" if accuracy else "log",
    )
    for name, records in curves.items():
        for method, style in _LINES.items():
            if points := [(r["labels"], r[measure]) for r in records if r["method"] == method]:
                counts, values = np.transpose(points)
                values *= 100 if accuracy else 1
                colour, label = _COLOURS.get(name, OTHERS), f"{name}, {method}"
                axis.plot(counts, values, style, marker=".", color=colour, label=label)
                axis.set_xticks(counts, [f"{count:,.0f}" for count in counts])
    axis.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    figure.legend(fontsize="x-small", loc="outside upper center", ncols=3)
    return figure
