"""Reads the JSON report of nextpnr, for ECP5 and iCE40."""

import json
from pathlib import Path

from quadir_platforms.flows import Report, ReportError
from quadir_platforms.flows.files import ReportFile

REPORT = "routed.json"
# A miss must not stop the tool, or there would be no figure to report.
NEXTPNR_OPTIONS = f"--seed 1 --timing-allow-fail --report {REPORT}"

_CELLS = {
    "TRELLIS_COMB": "luts",
    "TRELLIS_FF": "flip_flops",
    "MULT18X18D": "dsps",
    "DP16KD": "block_rams",
    "ICESTORM_LC": "luts",
    "ICESTORM_DSP": "dsps",
    "ICESTORM_RAM": "block_rams",
}


def read_nextpnr_report(folder: Path, *, clock_mhz: float) -> Report:
    file = ReportFile(folder, REPORT)
    try:
        report = json.loads(file.text)
        fmax_mhz = min(clock["achieved"] for clock in report["fmax"].values())
        cells = report["utilization"]
        used = {name: cells[cell]["used"] for cell, name in _CELLS.items() if cell in cells}
    except (ValueError, KeyError) as error:
        raise ReportError(f"{file.path} does not give the clock and the cells used") from error
    return Report(fmax_mhz, fmax_mhz >= clock_mhz, used)
