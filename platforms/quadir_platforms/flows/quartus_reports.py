"""Reads the summaries of Quartus's fitter and timing analyser."""

import re
from pathlib import Path

from quadir_platforms.flows import Report, ReportError
from quadir_platforms.flows.files import ReportFile

# Each resource's row, and how many of `Board.resources`' units one of the row's is.
_ALM_ROWS = {
    "luts": (r"Logic utilization \(in ALMs\)", 2),
    "flip_flops": ("Total registers", 1),
    "dsps": ("Total DSP Blocks", 1),
    "block_rams": ("Total RAM Blocks", 1),
}
_LOGIC_ELEMENT_ROWS = {
    "luts": ("Total logic elements", 1),
    "flip_flops": ("Total registers", 1),
    "dsps": ("Embedded Multiplier 9-bit elements", 0.5),
    "block_rams": ("M9Ks", 1),
}


def read_quartus_reports(folder: Path, *, name: str, clock_mhz: float) -> Report:
    """The figures of a design with one clock, at the worst of all corners."""
    timing = ReportFile(folder, f"{name}.sta.summary")
    checks = re.findall(r"^Type +: (.*)\nSlack +: (-?[\d.]+)", timing.text, re.MULTILINE)
    setups = [float(slack) for check, slack in checks if "Setup" in check]
    if not setups:
        raise ReportError(f"{timing.path} does not give the worst slack")
    fitter = ReportFile(folder, f"{name}.fit.rpt")
    rows = _ALM_ROWS if "in ALMs" in fitter.text else _LOGIC_ELEMENT_ROWS
    used = {
        resource: round(each * fitter.figure(resource, rf"^; {row} +; ([\d,]+)"))
        for resource, (row, each) in rows.items()
    }
    met = all(float(slack) >= 0 for _, slack in checks)
    return Report(1000 / (1000 / clock_mhz - min(setups)), met, used)
