"""The weighted-sum kernel on the command line."""

import argparse
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir.cli import coding
from quadir.cli.kernels import Traffic
from quadir.cli.kernels.dense import CodedRows, DenseWorkload, coded_rows
from quadir.cli.options import given
from quadir.cli.outcome import Outcome
from quadir.devices.base import Device
from quadir.devices.passes import plan_passes, suited_params
from quadir.profiling.dense import profile_weighted_sum
from quadir.scoring import ScoreTables
from quadir_hw.link import Request
from quadir_hw.weighted_sum import packets
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.golden.weighted_sum import weighted_sum


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--vectors", type=int, metavar="K", help="weight vectors in one pass")
    group.add_argument(
        "--table-bits", type=int, metavar="N", help="width of a table entry (the least that serves)"
    )


class WeightedSumWorkload(DenseWorkload):
    params: WeightedSumParams
    tables: ScoreTables

    def __init__(self, args: argparse.Namespace, source: CodedRows) -> None:
        super().__init__(source, vars(args).get("rows"))
        columns = source.codec.form_.columns
        weights = coding.read_weights(args, columns, source.codec.headings_)
        if weights is None:
            count = args.vectors or 1
            weights = np.random.default_rng(args.seed or 0).standard_normal((count, columns)).T
            weights = weights[:, 0] if count == 1 else weights
        self.weights, self.row_shape = weights, weights.shape[1:]
        self.tables = ScoreTables.from_codec(source.codec, weights)
        self._one_row = self.tables.job(np.zeros((1, self.tables.row_bytes), np.uint8))
        suited = suited_params(self._one_row, args.port_bits)
        self.params = replace(suited, **given(args, "vectors", "table_bits"))

    @cached_property
    def _passes(self) -> int:
        return len(list(plan_passes(self.params, self._one_row)))

    @property
    def cycles_per_row(self) -> Fraction:
        return self.params.cycles_per_row * self._passes

    @property
    def link_bytes_per_row(self) -> tuple[int, int]:
        return self.params.row_bytes * self._passes, self.params.result_bytes * self._passes

    def compute(self, device: Device) -> NDArray[np.int64]:
        return device.run_weighted_sum(self.tables.job(self.codes))

    def traffic(self) -> Traffic:
        requests: list[Request] = []
        replies: list[NDArray[np.uint8]] = []
        passes = []
        for part in plan_passes(self.params, self.tables.job(self.codes)):
            passes.append(
                {"first_packet": len(requests), "scores": part.vectors, "shifts": part.shifts}
            )
            requests += packets.pack(self.params, part.job)
            replies += packets.expected_replies(self.params, part.job, weighted_sum(part.job))
        meaning = {
            "formula": "score[v] = offsets[v] + scales[v] * (the total, over every pass and lane i "
            "with scores[i] = v, of sum[i] * 2**shifts[i])",
            "rows": self.rows,
            "passes": passes,
        }
        constants = {"scales": self.tables.scale, "offsets": self.tables.offset}
        return Traffic(requests, replies, meaning, constants)

    def _profile(self, device: Device, codes: NDArray[np.uint8], **options: Any) -> dict[str, Any]:
        return profile_weighted_sum(device, self.source.codec, codes, self.weights, **options)


def workload(args: argparse.Namespace, source: CodedRows | None = None) -> WeightedSumWorkload:
    return WeightedSumWorkload(args, source or coded_rows(args))


def design(args: argparse.Namespace) -> tuple[WeightedSumParams, Outcome]:
    if args.inputs or coding.codec_file(args):
        job = workload(args)
        return job.params, job.description
    settings = given(args, "window_bits", "vectors", "table_bits", "port_bits")
    return WeightedSumParams(row_bytes=coding.row_bytes_without_data(args), **settings), Outcome()
