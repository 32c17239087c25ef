"""The reconstruction kernel on the command line."""

import argparse
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir.cli import coding
from quadir.cli.kernels import Traffic
from quadir.cli.kernels.dense import CodedRows, DenseWorkload, coded_rows
from quadir.cli.options import given
from quadir.cli.outcome import Outcome
from quadir.devices.base import Device
from quadir.profiling.dense import profile_reconstruct
from quadir.reconstruction import RowTables
from quadir_hw.packet import WORD_BYTES
from quadir_hw.reconstruct import packets
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_sim.golden.reconstruct import reconstruct

DEFAULT_COLUMNS = 64


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--multipliers", type=int, metavar="N", help="a budget (as many as fill the output port)"
    )
    group.add_argument("--max-columns", type=int, metavar="D", help="widest row (the codec's)")


class ReconstructWorkload(DenseWorkload):
    params: ReconstructParams
    tables: RowTables

    def __init__(self, args: argparse.Namespace, source: CodedRows) -> None:
        super().__init__(source, vars(args).get("rows"))
        self.tables = RowTables.from_codec(source.codec)
        self.row_shape = (self.tables.width,)
        one_row = self.tables.job(np.zeros((1, self.tables.row_bytes), np.uint8))
        settings = given(args, "multipliers", "max_columns", "port_bits")
        self.params = ReconstructParams.for_job(one_row, **settings)

    @property
    def cycles_per_row(self) -> Fraction:
        return self.params.cycles_per_row(*self.tables.basis.shape)

    @property
    def link_bytes_per_row(self) -> tuple[int, int]:
        return self.params.row_bytes, WORD_BYTES * self.tables.width

    def compute(self, device: Device) -> NDArray[np.int32]:
        return device.run_reconstruct(self.tables.job(self.codes))

    def rate(self, device: Device) -> Outcome:
        cycles, built = float(self.cycles_per_row), self.params.fold.multipliers
        busy = self.tables.basis.size / (built * cycles)
        report = {"cycles_per_row": cycles, "multipliers": built, "multipliers_busy": busy}
        text = f"{cycles:g} cycles a row, {built:,} multipliers, {busy:.0%} busy"
        return super().rate(device).include(Outcome(report, [("", text)]))

    def traffic(self) -> Traffic:
        job = self.tables.job(self.codes)
        return Traffic(
            list(packets.pack(self.params, job)),
            list(packets.expected_replies(self.params, job, reconstruct(job))),
            {"formula": "row[j] = offsets[j] + scales[j] * word[j]", "rows": self.rows},
            {"scales": self.tables.scale, "offsets": self.tables.offset},
        )

    def _profile(self, device: Device, codes: NDArray[np.uint8], **options: Any) -> dict[str, Any]:
        return profile_reconstruct(device, self.source.codec, codes, **options)


def workload(args: argparse.Namespace, source: CodedRows | None = None) -> ReconstructWorkload:
    return ReconstructWorkload(args, source or coded_rows(args))


def design(args: argparse.Namespace) -> tuple[ReconstructParams, Outcome]:
    if args.inputs or coding.codec_file(args):
        job = workload(args)
        return job.params, job.description
    params = ReconstructParams(
        row_bytes=coding.row_bytes_without_data(args),
        max_rank=args.components or args.max_rank or coding.RECONSTRUCTION_RANK,
        max_columns=args.max_columns or DEFAULT_COLUMNS,
        **given(args, "window_bits", "multipliers", "port_bits"),
    )
    return params, Outcome()
