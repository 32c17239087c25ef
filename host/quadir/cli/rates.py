"""Throughput in words: what a device measured, and what links would allow."""

from typing import Any

from quadir.cli.outcome import Outcome, si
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
    return Outcome(report, lines, failure if report["mismatches"] else None)


def _comparisons(report: dict[str, Any]) -> list[tuple[str, str]]:
    stages = (f"{stage} {1e3 * time:.1f} ms" for stage, time in report["stage_seconds"].items())
    whole = f"{1e3 * report['seconds']['median']:.1f} ms"
    lines = [("Time", f"{', '.join(stages)}, overlapping in a call of {whole}")]
    if "page_locked" in report:
        lines.append(("Page-locked", _rates(report["page_locked"])))
    for index, point in enumerate(report["chunk_sweep"]):
        size = f"{point['chunk_bytes'] / 2**20:g} MiB"
        lines.append(("" if index else "Chunks", f"{size:>9}: {_rates(point)}"))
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
    lines = [("Projected", "from link rates alone; no board was used")]
    for link in links:
        rates = si(link["rows_per_second"], "rows/s"), si(link["raw_rows_per_second"])
        text = f"{si(link['link_bytes_per_second'], 'B/s'):>8}: {rates[0]}, against {rates[1]} raw"
        lines.append((f"  {link['board']}", text))
    return Outcome({"projected": links}, lines)
