"""Error against rows per second, for each board."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

_MARKERS = "osD^vP<>"


def _error(snr_db: float) -> float:
    return 10 ** (-snr_db / 20)


def draw_plan(report: Mapping[str, Any]) -> Figure:
    """The `curves` of a report of `quadir plan`, with a star on its choice."""
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axis = figure.subplots(subplot_kw={"xscale": "log", "yscale": "log"})
    for index, (board, curve) in enumerate(report["curves"].items()):
        points = [point for point in curve if point["rows_per_second"]]
        axis.plot(
            [point["rows_per_second"] for point in points],
            [_error(point["snr_db"]) for point in points],
            marker=_MARKERS[index % len(_MARKERS)],
            linewidth=1 if index else 2.5,
            label=board if points else f"{board} (does not fit)",
        )
    choice = report["rows_per_second"], _error(report["snr_db"])
    label = f"the plan (limit: {report['limit']})"
    axis.plot(*choice, "k*", markersize=17, markerfacecolor="gold", label=label)

    sizes = next(iter(report["curves"].values()))
    right = axis.secondary_yaxis("right")
    right.set_yticks(
        [_error(point["snr_db"]) for point in sizes],
        [f"{point['bits_per_row']} bits, {point['snr_db']:.1f} dB" for point in sizes],
    )
    right.minorticks_off()
    axis.xaxis.set(major_formatter=EngFormatter(), minor_formatter=NullFormatter())
    axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if _is_narrow(axis) else (1,)))
    axis.yaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5, 7)), minor_formatter=NullFormatter())
    axis.yaxis.set_major_formatter(lambda error, _: f"{100 * error:g}%")
    axis.set_xlabel("rows per second (projected)")
    axis.set_ylabel(f"relative RMS error of the {report['snr_of']} (measured)")
    axis.grid(alpha=0.3)
    figure.legend(fontsize="small", loc="outside lower center", ncols=3)
    return figure


def _is_narrow(axis: Axes) -> bool:
    low, high = axis.get_xlim()
    return high < 300 * low
