"""What a command hands back: one report, for programs and for people."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from quadir.outputs import write_json, write_texts
from quadir.reports.page import Chart, Headline, render_page


@dataclass
class Outcome:
    """`report` is printed by `--json`, else `lines`, as label and text. `failure` fails the run.

    `headlines` and `charts` are for the HTML page.
    """

    report: dict[str, Any] = field(default_factory=dict)
    lines: list[tuple[str, str]] = field(default_factory=list)
    failure: str | None = None
    headlines: list[Headline] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)

    def include(self, part: "Outcome", key: str | None = None) -> Self:
        """Add one step's outcome, with its report under `key` if given."""
        self.report.update({key: part.report} if key else part.report)
        self.lines += part.lines
        self.headlines += part.headlines
        self.charts += part.charts
        self.failure = self.failure or part.failure
        return self

    def wrote(self, *paths: Path) -> Self:
        names = [str(path) for path in paths]
        return self.include(Outcome({"wrote": names}, [("Wrote", ", ".join(names))]))

    def save(self, folder: Path, title: str, json_name: str = "report.json") -> None:
        """Write the report, and the same as a page, into a scratch folder."""
        write_json(folder / json_name, self.report)
        page = render_page(title, self.lines, self.headlines, self.charts, self.failure)
        write_texts(folder, {"report.html": page})

    def text(self) -> str:
        width = max((len(label) for label, _ in self.lines), default=0)
        return "\n".join(f"{label:<{width}}  {text}".rstrip() for label, text in self.lines)


def si(value: float, unit: str = "") -> str:
    """Three significant digits with a metric prefix: `si(1.5e9, "B/s")` is `1.5 GB/s`."""
    rounded = float(f"{value:.3g}")
    for size, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:.3g} {prefix}{' ' * unit[:1].islower()}{unit}"
    return f"{rounded:.3g} {unit}".rstrip()
