"""One self-contained HTML page: headline figures, charts, and the whole summary."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Basis = Literal["measured", "simulated", "projected"]

_TAGGED = re.compile(r"(.*) \((measured|simulated|projected)\)")
_CHART_STYLE: dict[Any, Any] = {
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "quadir",
}


class Headline(NamedTuple):
    value: str
    meaning: str
    basis: Basis


class Chart(NamedTuple):
    """`draw` is called only if a page is written, since Matplotlib is slow to load."""

    title: str
    basis: Basis
    caption: str
    draw: Callable[[], Figure]


def _image(chart: Chart) -> str:
    import matplotlib

    picture = io.BytesIO()
    with matplotlib.rc_context(_CHART_STYLE):
        chart.draw().savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def render_page(
    title: str,
    lines: Sequence[tuple[str, str]],
    headlines: Sequence[Headline],
    charts: Sequence[Chart],
    failure: str | None,
) -> str:
    """A line that ends in its basis, such as `(measured)`, gets that as a badge."""
    import jinja2

    def row(label: str, text: str) -> tuple[str, str, str]:
        tagged = _TAGGED.fullmatch(text)
        return (label, tagged[1], tagged[2]) if tagged else (label, text, "")

    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        title=title,
        rows=[row(*line) for line in lines],
        headlines=headlines,
        charts=[(chart, _image(chart)) for chart in charts],
        failure=failure,
        version=version("quadir"),
    )
