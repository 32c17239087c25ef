"""`quadir profile` on a board behind a UART, whose link says nothing of its kernel's speed."""

import argparse
import copy
from typing import Any

import numpy as np

from quadir.cli import coding, options
from quadir.cli.kernels import Workload, chosen_kernel
from quadir.cli.kernels.dense import DenseWorkload
from quadir.cli.outcome import Outcome, si
from quadir.codes_file import is_codes_file
from quadir.devices import open_device
from quadir.devices.serial_device import SerialDevice
from quadir.reports.page import Headline
from quadir_hw.lookup.params import LookupParams
from quadir_hw.packet import BLOCK_BYTES
from quadir_hw.reconstruct.params import ReconstructParams

REPEATS = 16


def _suit_the_board(args: argparse.Namespace, device: SerialDevice) -> None:
    """Fill in, from the design that the board holds, the options that were left out."""
    params = device.params
    assert params
    args.kernel = params.kernel
    fitted = coding.codec_file(args) or any(map(is_codes_file, args.inputs))
    if isinstance(params, LookupParams) and not fitted:
        args.window_bits = args.window_bits or params.window_bits
        if not options.given(args, "bits", "snr", "components"):
            args.bits = 8 * params.row_bytes
        if isinstance(params, ReconstructParams) and not args.components:
            args.max_rank = args.max_rank or params.max_rank


def _replayable(workload: Any, device: SerialDevice) -> tuple[Workload, str, int]:
    """As much of the job as the board's memory holds, and how many of what unit that is."""
    part, memory = copy.copy(workload), device.link.memory_bytes
    if isinstance(part, DenseWorkload):
        part.rows = min(part.rows, (memory - BLOCK_BYTES) // part.tables.row_bytes)
        return part, "rows", part.rows
    # The first rows of a sparse matrix, with only the columns that they use.
    part.params = device.params
    rows = min(workload.matrix.shape[0], memory // 4)
    while rows:
        used = np.unique(workload.matrix[:rows].indices)
        part.matrix, part.x = workload.matrix[:rows][:, used], workload.x[used]
        if 0 < part.matrix.nnz <= 8 * memory and all(
            request.data.size <= memory for request in part.traffic().requests
        ):
            return part, "nonzeros", part.matrix.nnz
        rows = rows * 3 // 4
    return part, "nonzeros", 0


def _replay(part: Workload, device: SerialDevice, unit: str, count: int) -> Outcome:
    clock_hz = device.link.clock_hz
    if not count:
        return Outcome({}, [("Kernel", "not measured: one row is more than the board can replay")])
    with device.replaying(REPEATS):
        results = part.compute(device)
    cycles = device.last_run.stream_cycles or 0
    with open_device("numpy") as golden:
        mismatches = int(np.count_nonzero(results != part.compute(golden)))
    rate = count / cycles * clock_hz
    report: dict[str, float] = {
        unit: count,
        "cycles": cycles,
        "repeats": REPEATS,
        "clock_hz": clock_hz,
    }
    report |= {f"{unit}_per_second": rate, "mismatches": mismatches}
    lines = [
        ("Kernel", f"{si(rate, f'{unit}/s')} at {clock_hz / 1e6:g} MHz (clocks counted on chip)"),
        ("", f"{count:,} {unit} in {cycles:,} cycles, latency included, replayed {REPEATS} times"),
    ]
    failure = f"{mismatches:,} replayed results differ from the golden model"
    headline = Headline(si(rate, f"{unit}/s"), "by the kernel, from on-chip memory", "measured")
    return Outcome(report, lines, failure if mismatches else None, [headline])


def profile_board(args: argparse.Namespace, name: str) -> Outcome:
    with SerialDevice(name) as device:
        _suit_the_board(args, device)
        workload = chosen_kernel(args).workload(args)
        part, unit, count = _replayable(workload, device)
        # The bundled matrix would take minutes to send.
        timed = part if unit == "nonzeros" and not args.inputs else workload
        outcome = workload.description.include(timed.profile(device), "stream")
        return outcome.include(_replay(part, device, unit, count), "replay")
