"""Reads Vivado's `report_timing_summary` and `report_utilization`."""

from pathlib import Path

from quadir_platforms.flows import Report
from quadir_platforms.flows.files import ReportFile

_SLACK = r"(-?\d+\.\d+)"
_SLACKS = rf"WNS\(ns\).*\n[ -]+\n +{_SLACK} +\S+ +\d+ +\d+ +{_SLACK}"
_ROWS = {
    "luts": ("(?:Slice|CLB) LUTs", 1),
    "flip_flops": ("(?:Slice|CLB) Registers", 1),
    "dsps": ("DSPs", 1),
    "block_rams": ("Block RAM Tile", 2),
}


def read_vivado_reports(folder: Path, *, timing: str, use: str, clock_mhz: float) -> Report:
    """The figures of a design with one clock, from the reports that match these two patterns."""
    setup, hold = ReportFile(folder, timing).figures("the worst slack", _SLACKS)
    table = ReportFile(folder, use)
    resources = {
        name: round(each * table.figure(name, rf"^\| {row}\*? +\| +([\d.]+) \|"))
        for name, (row, each) in _ROWS.items()
    }
    return Report(1000 / (1000 / clock_mhz - setup), min(setup, hold) >= 0, resources)
