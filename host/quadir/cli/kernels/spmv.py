"""The SpMV kernel on the command line. SciPy and Numba load only once there is a matrix."""

from __future__ import annotations

import argparse
import copy
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from quadir.cli import options
from quadir.cli.kernels import Traffic, Workload
from quadir.cli.matrices import add_product_arguments, describe_matrix, read_matrix, read_x
from quadir.cli.outcome import Outcome, si
from quadir.cli.rates import timeline_chart
from quadir.devices import open_device
from quadir.devices.base import Device
from quadir.reports.page import Headline
from quadir_hw.spmv.params import SpmvParams

if TYPE_CHECKING:
    from quadir.sparse.product import Pass

EXAMPLE_NONZEROS = 10_000
PROFILED_NONZEROS = 1_000_000


def add_arguments(group: argparse._ArgumentGroup) -> None:
    add_product_arguments(group, "one at random")
    for option, what in (
        ("--lanes", "most nonzeros in a clock"),
        ("--tile-columns", "entries of x held on chip"),
        ("--table-entries", "distinct values held on chip"),
    ):
        group.add_argument(
            option, type=options.positive, metavar="N", help=f"{what} (sized to the port)"
        )
    group.add_argument(
        "--formats",
        type=lambda names: tuple(names.lower().replace(",", " ").split()),
        metavar="LIST",
        help="the decoders to build, as csr,dia (all four)",
    )


def _params(args: argparse.Namespace) -> SpmvParams:
    names = "port_bits", "lanes", "tile_columns", "table_entries", "formats"
    return SpmvParams(**options.given(args, *names))


class SpmvWorkload(Workload):
    params: SpmvParams
    _rounded: tuple[object, list[Pass]] | None = None  # a copy may be given another matrix

    def __init__(self, args: argparse.Namespace) -> None:
        from quadir.sparse.examples import many_valued

        self.params, self._format, self._tol = _params(args), args.format, args.tol
        if len(args.inputs) > 1:
            raise ValueError(f"give one sparse matrix, got {len(args.inputs)} files")
        if args.inputs:
            self.matrix, self.description = read_matrix(args.inputs[0])
        else:
            size = PROFILED_NONZEROS if args.command == "profile" else EXAMPLE_NONZEROS
            self.matrix = many_valued(size, args.seed or 0)
            self.description = describe_matrix(self.matrix, "a generated example", [])
        if args.rows:
            self.matrix = self.matrix[: args.rows]
        columns = self.matrix.shape[1]
        rng = np.random.default_rng(args.seed or 0)
        self.x = read_x(args.x, columns) if args.x else rng.standard_normal(columns)
        if self.x.ndim > 1:
            raise ValueError(f"{args.x}: give one vector, got {self.x.shape[1]}")

    def passes(self) -> list[tuple[Pass, str]]:
        """Each integer product with its format, which is the user's for the first matrix."""
        if self._rounded is None or self._rounded[0] is not self.matrix:
            with open_device("numpy") as golden:
                self._rounded = self.matrix, golden.spmv(self.matrix, tol=self._tol).passes(self.x)
        passes = self._rounded[1]
        return [(one, self._format if one.part is passes[0].part else "auto") for one in passes]

    def compute(self, device: Device) -> NDArray[np.int64]:
        """A column of sums for each pass, padded with zeros to the most virtual rows."""
        passes = self.passes()
        sums = np.zeros((max(len(one.part.scales) for one, _ in passes), len(passes)), np.int64)
        with device.recording():
            for column, (one, format) in zip(sums.T, passes, strict=True):
                loaded = device.load_matrix(one.part.matrix, format)
                column[: loaded.shape[0]] = loaded.multiply(one.x)
        return sums

    def shortened(self, cycles: int) -> Self:
        part = copy.copy(self)
        rows = np.searchsorted(self.matrix.indptr, cycles * self.params.lanes // 2)
        part.matrix = self.matrix[: max(int(rows), 1)]
        return part

    def rate(self, device: Device) -> Outcome:
        run = device.last_run
        report = {
            "nonzeros": self.matrix.nnz,
            "cycles": run.cycles,
            "nonzeros_per_clock": self.matrix.nnz / (run.cycles or 1),
        }
        text = f"{report['nonzeros_per_clock']:.2f} nonzeros a clock (simulated)"
        detail = f"{self.matrix.nnz:,} nonzeros in {run.cycles:,} cycles, x and y included"
        return Outcome(report, [("Pipeline", text), ("", detail)])

    def traffic(self) -> Traffic:
        from quadir_hw.spmv.packets import expected_reply, pack

        requests, replies, packets, rows, scales = [], [], [], [], []
        real_rows = np.arange(self.matrix.shape[0])
        for one, format in self.passes():
            packed = pack(self.params, one.part.matrix, format)
            requests.append(packed.request(one.x))
            replies.append(expected_reply(self.params, one.part.matrix, packed.format, one.x))
            packets.append(
                {"format": packed.format, "sums": len(packed.rows), "exponent": one.exponent}
            )
            rows.append(np.r_[real_rows, one.part.owners][packed.rows])
            scales.append(one.part.scales[packed.rows])
        meaning = {
            "formula": "number the first `sums` 64-bit words of each reply k = 0, 1, ... through "
            "all replies; each adds word * scales[k] * 2**exponent to y[targets[k]]",
            "rows": self.matrix.shape[0],
            "packets": packets,
        }
        targets = np.concatenate(rows, dtype=np.float64)
        return Traffic(
            requests, replies, meaning, {"scales": np.concatenate(scales), "targets": targets}
        )

    def profile(self, device: Device) -> Outcome:
        from quadir.profiling.sparse import profile_spmv

        report = profile_spmv(device, self.matrix, self.x, self._format, self._tol)
        rate = f"{si(report['nonzeros_per_second'], 'nonzeros/s')} as {report['format']}"
        label = "the simulator's own speed" if report["cycles"] else "measured"
        method = f"median of {report['repeats']} products, spread {report['spread']:.0%}"
        lines = [
            ("Product", f"{rate} on {report['device']} ({label})"),
            ("", f"{method}, {report['mismatches']:,} mismatches"),
        ]
        if report["cycles"]:
            lines += self.rate(device).lines
        else:
            stages = report["stage_seconds"] | {"whole product": report["seconds"]["median"]}
            times = (f"{stage} {1e3 * time:.2f} ms" for stage, time in stages.items())
            peer = si(report["scipy"]["nonzeros_per_second"], "nonzeros/s")
            lines.append(("Time", ", ".join(times)))
            lines.append(
                ("SciPy CSR", f"{peer}; this device is {report['speedup_over_scipy']:.2f}x that")
            )
        failure = f"{report['mismatches']:,} timed results differ from the golden model"
        speed, meaning = si(report["nonzeros_per_second"]), f"nonzeros a second on {device.name}"
        return Outcome(
            report,
            lines,
            failure if report["mismatches"] else None,
            [Headline(speed, meaning, "measured")],
            timeline_chart(report),
        )


def workload(args: argparse.Namespace) -> SpmvWorkload:
    return SpmvWorkload(args)


def design(args: argparse.Namespace) -> tuple[SpmvParams, Outcome]:
    """One unit runs any matrix, so an input is only checked against the unit's formats."""
    if not args.inputs:
        return _params(args), Outcome()
    from quadir_hw.spmv.packets import estimate

    job = workload(args)
    for one, format in job.passes():
        estimate(job.params, one.part.matrix, format)
    return job.params, job.description
