"""Checks a workload's gateware against the golden model."""

from pathlib import Path
from typing import Any

import numpy as np

from quadir import progress
from quadir.cli.kernels import Workload
from quadir.cli.outcome import Outcome
from quadir.devices import open_device
from quadir.devices.gateware import GatewareDevice
from quadir.reports.page import Headline
from quadir_hw.kernel import KernelParams
from quadir_hw.link import Link
from quadir_sim.design import Design
from quadir_sim.links import open_link
from quadir_sim.tools import missing_tools, require_tools

# Clocks that each simulator gets by default: some seconds' worth.
CYCLES = {"cocotb": 4096, "amaranth": 2048, "verilator": 20_000_000}
PAUSE_SHARE = 0.3


def default_simulator() -> str:
    return "amaranth" if missing_tools("cocotb") else "cocotb"


def _compare(
    workload: Workload, simulator: str, design: Design | None, **options: Any
) -> tuple[int, int, Outcome]:
    """Rows, mismatches, and how busy the pipeline was."""
    require_tools(simulator)

    def connect(params: KernelParams) -> Link:
        return open_link(simulator, design or params, **options)

    with open_device("numpy") as golden:
        expected = workload.compute(golden)
    with GatewareDevice(simulator, connect, params=workload.params) as device:
        mismatches = int(np.count_nonzero(workload.compute(device) != expected))
        return len(expected), mismatches, workload.rate(device)


def verify(
    workload: Workload,
    simulator: str,
    *,
    whole: bool,
    seed: int,
    waves: Path | None = None,
    design: Design | None = None,
) -> Outcome:
    """Run at full rate, then a part again with random gaps and stalls.

    `design` is the user's own Verilog, to simulate in place of the generated kernel.
    """
    progress.step(f"Simulating on {simulator}")
    cycles = CYCLES[simulator]
    steady = workload if whole else workload.shortened(cycles)
    rows, mismatches, rate = _compare(steady, simulator, design, waves=waves)
    pauses = {"gap": PAUSE_SHARE, "stall": PAUSE_SHARE, "seed": seed}
    part = steady.shortened(cycles // 16)
    paused_rows, paused_mismatches, _ = _compare(part, simulator, design, **pauses)
    mismatches += paused_mismatches
    report = {
        "simulator": simulator,
        "rows": rows,
        "rows_under_stalls": paused_rows,
        "mismatches": mismatches,
    }
    text = f"{mismatches:,} mismatches in {rows:,} rows on {simulator}, "
    text += f"and {paused_rows:,} again under random stalls"
    failure = f"{mismatches:,} results of the gateware differ from the golden model"
    headline = Headline(f"{mismatches:,}", f"mismatches in {rows:,} rows of gateware", "simulated")
    lines = [("Simulation", text)]
    return Outcome(report, lines, failure if mismatches else None, [headline]).include(rate)
