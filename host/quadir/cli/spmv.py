"""`quadir spmv`."""

import argparse
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from quadir import progress
from quadir.cli import options
from quadir.cli.footprint import describe_footprint
from quadir.cli.matrices import add_product_arguments, read_matrix, read_x
from quadir.cli.outcome import Outcome
from quadir.cli.streaming import default_device
from quadir.devices import open_device
from quadir.devices.base import Device
from quadir.outputs import atomic_folder
from quadir.reports.charts import draw_bars
from quadir.reports.page import Basis, Chart, Headline
from quadir.reports.sparsity import draw_matrix
from quadir.sparse.accuracy import Reference
from quadir.sparse.gathering import Quantised
from quadir.sparse.linear_operator import SpmvOperator, check_tol
from quadir.sparse.rounding import Floats
from quadir_hw.spmv.job import FORMATS, PaddingError
from quadir_hw.spmv.packets import Cost, estimate
from quadir_hw.spmv.params import SpmvParams

OUTPUTS = ("y.npy", "matrix.png", "report.json", "report.html")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "matrix", help="a Matrix Market, Harwell-Boeing, SciPy .npz or MATLAB .mat file"
    )
    add_product_arguments(parser, "all ones")
    options.add_device(parser)
    options.add_out(parser, f"where to write {', '.join(OUTPUTS)}", "quadir-out/spmv")


def run(args: argparse.Namespace) -> Outcome:
    check_tol(args.tol)
    options.protect_inputs(args.out / OUTPUTS[0], args.x)
    matrix, outcome = read_matrix(args.matrix)
    x = read_x(args.x, matrix.shape[1]) if args.x else np.ones(matrix.shape[1])
    with open_device(args.device or default_device()) as device, np.errstate(over="ignore"):
        progress.step(f"Multiplying on {device.name}")
        chosen = device.spmv(matrix, args.format, args.tol)
        y = chosen @ x
        if not np.isfinite(y).all():
            raise ValueError("the product is too large for float64")
        comparison = _Comparison(device, matrix, x, chosen, y)
        formats = {name: comparison.weigh(name) for name in FORMATS}
    outcome.include(_describe(args, device.name, chosen.format, formats, comparison.simulated))
    name = Path(args.matrix).name
    caption = "Each pixel shows the largest magnitude that it covers."
    picture = Chart("The matrix", "measured", caption, partial(draw_matrix, matrix, name))
    outcome.charts.insert(0, picture)
    outcome.include(describe_footprint(comparison.params))
    outcome.wrote(*(args.out / name for name in OUTPUTS))
    with atomic_folder(args.out) as folder:
        np.save(folder / "y.npy", y)
        picture.draw().savefig(folder / "matrix.png", dpi=130)
        outcome.save(folder, f"SpMV on {name}")
    return outcome


class _Comparison:
    """Runs each format on the device, and prices it on gateware: the device's, or the default."""

    def __init__(
        self, device: Device, matrix: sparse.csr_array, x: Floats, chosen: SpmvOperator, y: Floats
    ) -> None:
        self._device, self._matrix, self._x, self._chosen, self._y = device, matrix, x, chosen, y
        self._chosen_cycles = device.last_run.cycles
        self.simulated = self._chosen_cycles is not None
        self.params = getattr(device, "params", None) or SpmvParams()
        self._reference = Reference(matrix, x)
        vectors = [x] if x.ndim == 1 else x.T
        self._parts = [one.part for vector in vectors for one in chosen.passes(vector)]
        self._cost = cache(self._estimate)

    def _estimate(self, part: Quantised, format: str) -> Cost:
        return estimate(self.params, part.matrix, format)

    def weigh(self, format: str) -> dict[str, Any]:
        if format not in self.params.formats:
            return {"refused": f"the unit was built without {format}"}
        try:
            # The format is that of the first integer matrix; any other takes its own best.
            first = self._parts[0]
            costs = [self._cost(part, format if part is first else "auto") for part in self._parts]
        except PaddingError as error:
            return {"refused": "on gateware, " * (format == self._chosen.format) + str(error)}
        y, cycles = self._y, self._chosen_cycles
        if format != self._chosen.format:
            y = self._device.spmv(self._matrix, format, self._chosen.tol) @ self._x
            cycles = self._device.last_run.cycles
        cycles = cycles or sum(cost.cycles for cost in costs)
        stream_bytes = sum(
            cost.stream_bytes for cost in dict(zip(self._parts, costs, strict=True)).values()
        )
        errors, nonzeros = self._reference.errors(y), self._matrix.nnz
        products = 1 if self._x.ndim == 1 else self._x.shape[1]
        return {
            "bits_per_nonzero": 8 * stream_bytes / nonzeros if nonzeros else None,
            "stream_bytes": stream_bytes,
            "cycles": cycles,
            "nonzeros_per_clock": products * nonzeros / cycles,
            "passes": len(costs),
            "error": max(errors),
            "row_error": errors.row,
            "norm_error": errors.norm,
            "mismatches": int(np.count_nonzero(y != self._y)),
        }


def _describe(
    args: argparse.Namespace, device: str, chosen: str, formats: dict[str, Any], simulated: bool
) -> Outcome:
    ran = {name: entry for name, entry in formats.items() if "refused" not in entry}
    fastest = min(ran, key=lambda name: (ran[name]["cycles"], ran[name]["stream_bytes"]))
    source = "counted on the gateware" if simulated else "from the exact model of the 512-bit unit"
    learned = args.format == "auto" and device.startswith("opencl")
    lines = [
        ("Product", f"x from {args.x}" if args.x else "x is all ones"),
        ("", f"{chosen} on {device}, tol {args.tol:g}, integer passes: {ran[fastest]['passes']}"),
        *[("", "that is `quadir select`'s pick for OpenCL; the table is for gateware")] * learned,
        ("Format", "bits/nonzero       cycles  nonzeros/clock  row error  norm error"),
    ]
    for name, entry in formats.items():
        text = f"refused: {entry.get('refused')}"
        if name in ran:
            text = (
                f"{entry['bits_per_nonzero'] or 0:12.1f} {entry['cycles']:12,} "
                f"{entry['nonzeros_per_clock']:15.1f} {entry['row_error']:10.1e} "
                f"{entry['norm_error']:11.1e}{'  fewest cycles' * (name == fastest)}"
            )
        lines.append((f"  {name}", text))
    lines.append(("", f"bits and cycles are {source}; errors are measured"))
    wrong = [
        name for name, entry in ran.items() if entry["mismatches"] or entry["error"] > args.tol
    ]
    report = {
        "device": device,
        "format": chosen,
        "tol": args.tol,
        "x": args.x or "ones",
        "cycles_are": "counted" if simulated else "modelled",
        "fewest_cycles": fastest,
        "formats": formats,
    }
    failure = f"the results in {', '.join(wrong)} miss the tolerance or differ between formats"
    outcome = Outcome(report, lines, failure if wrong else None)
    return outcome.include(_figures(ran, fastest, "simulated" if simulated else "projected"))


def _figures(ran: dict[str, Any], fastest: str, basis: Basis) -> Outcome:
    outcome = Outcome()
    for key, unit, caption in (
        ("bits_per_nonzero", "bits a nonzero", "Headers, tables and padding all count."),
        ("nonzeros_per_clock", "nonzeros a clock", "From the first beat in to the last beat out."),
    ):
        values = {name: entry[key] or 0 for name, entry in ran.items()}
        draw = partial(draw_bars, list(values), {unit: list(values.values())}, unit)
        outcome.headlines.append(Headline(f"{values[fastest]:.1f}", f"{unit} as {fastest}", basis))
        outcome.charts.append(Chart(unit.capitalize(), basis, caption, draw))
    error = f"{ran[fastest]['error']:.1e}"
    outcome.headlines.append(Headline(error, "the larger of the two errors", "measured"))
    return outcome
