"""Throughput in words: what a device measured, and what links would allow."""

from functools import partial
from typing import Any

from quadir.cli.outcome import Outcome, si
from quadir.reports.charts import draw_bars, draw_timeline
from quadir.reports.page import Chart, Headline
from quadir_platforms.links import PAPER_LINKS, rows_per_second


def _rates(report: dict[str, Any]) -> str:
    return f"{si(report['rows_per_second'], 'rows/s')}, {si(report['bytes_per_second'], 'B/s')}"


def describe_profile(report: dict[str, Any]) -> Outcome:
    """A report of `quadir.profiling.dense`, which fails if a timed result was wrong."""
    simulated = "simulation" in report
    label = "the simulator's own speed" if simulated else "measured"
    method = (
        f"median of {report['repeats']} runs of {report['rows']:,} rows, "
        f"spread {report['spread']:.0%}, {report['mismatches']:,} mismatches"
    )
    lines = [("Stream", f"{_rates(report)} on {report['device']} ({label})"), ("", method)]
    if simulated:
        lines.append(("", f"{report['simulation']['rows_per_cycle']:.3g} rows a clock (simulated)"))
    if "chunk_sweep" in report:
        lines += _comparisons(report)
    failure = f"{report['mismatches']:,} timed results differ from the golden model"
    outcome = Outcome(report, lines, failure if report["mismatches"] else None)
    rate = si(report["rows_per_second"])
    outcome.headlines.append(Headline(rate, f"rows a second on {report['device']}", "measured"))
    outcome.charts += timeline_chart(report)
    if "chunk_sweep" in report:
        outcome.charts.append(_sweep_chart(report["chunk_sweep"]))
    return outcome


def timeline_chart(report: dict[str, Any]) -> list[Chart]:
    if not report.get("timeline"):
        return []
    caption = (
        "The device's own clock, over the last timed call; shades alternate from chunk to chunk. "
        "A CPU works in the host's memory, so it has nothing to upload."
    )
    draw = partial(draw_timeline, report["timeline"])
    return [Chart("Transfer timeline", "measured", caption, draw)]


def _chunk_size(point: dict[str, Any]) -> str:
    return f"{point['chunk_bytes'] / 2**20:g} MiB"


def _sweep_chart(sweep: list[dict[str, Any]]) -> Chart:
    rates = {"codes": [point["rows_per_second"] for point in sweep]}
    draw = partial(draw_bars, list(map(_chunk_size, sweep)), rates, "rows a second")
    return Chart("Chunk sizes", "measured", "The same job, sent in chunks of each size.", draw)


def _comparisons(report: dict[str, Any]) -> list[tuple[str, str]]:
    stages = (f"{stage} {1e3 * time:.1f} ms" for stage, time in report["stage_seconds"].items())
    whole = f"{1e3 * report['seconds']['median']:.1f} ms"
    lines = [("Time", f"{', '.join(stages)}, overlapping in a call of {whole}")]
    if "page_locked" in report:
        lines.append(("Page-locked", _rates(report["page_locked"])))
    for index, point in enumerate(report["chunk_sweep"]):
        lines.append(("" if index else "Chunks", f"{_chunk_size(point):>9}: {_rates(point)}"))
    copy = f"{si(report['copy']['bytes_per_second'], 'B/s')}; streaming reaches "
    lines.append(("Plain copy", f"{copy}{report['share_of_copy_rate']:.0%} of it"))
    if "float32" in report:
        gain = f"codes give {report['speedup_over_float32']:.1f}x the rows"
        lines.append(("Float32", f"{_rates(report['float32'])}; {gain}"))
    return lines


def describe_links(coded: tuple[int, int], raw: tuple[int, int]) -> Outcome:
    """Rows per second on the paper's links, given each way's bytes per row with codes and raw."""
    links: list[dict[str, Any]] = [
        {
            "board": board,
            "link_bytes_per_second": rate,
            "rows_per_second": rows_per_second(rate, *coded),
            "raw_rows_per_second": rows_per_second(rate, *raw),
        }
        for board, rate in PAPER_LINKS.items()
    ]
    lines = [("On links", "from their rates alone, with no board (projected)")]
    for link in links:
        rates = si(link["rows_per_second"], "rows/s"), si(link["raw_rows_per_second"])
        text = f"{si(link['link_bytes_per_second'], 'B/s'):>8}: {rates[0]}, against {rates[1]} raw"
        lines.append((f"  {link['board']}", text))
    series = {
        "codes": [link["rows_per_second"] for link in links],
        "raw rows": [link["raw_rows_per_second"] for link in links],
    }
    caption = "Each link's rate, from Guo and Luk's paper, over the bytes that a row puts on it."
    draw = partial(draw_bars, list(PAPER_LINKS), series, "rows a second")
    chart = Chart("Rows a second on each board", "projected", caption, draw)
    return Outcome({"projected": links}, lines, charts=[chart])
