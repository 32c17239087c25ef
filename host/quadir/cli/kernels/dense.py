"""What the weighted-sum and reconstruction commands share: a codec, and rows to feed it."""

import argparse
import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quadir.cli import coding
from quadir.cli.data import read_data
from quadir.cli.kernels import Workload
from quadir.cli.outcome import Outcome
from quadir.cli.rates import describe_profile
from quadir.codecs.decoder import Decoder
from quadir.codes_file import is_codes_file
from quadir.devices.base import Device
from quadir.reconstruction import RowTables
from quadir.scoring import ScoreTables

# Profiling repeats rows up to a steady size, so encoding more than these would only take time.
PROFILED_ROWS = 20_000


@dataclass(frozen=True)
class CodedRows:
    """`codes(n)` gives the first `n` of `rows` rows, encoding them only when asked."""

    codec: Decoder
    rows: int
    codes: Callable[[int], NDArray[np.uint8]]
    description: Outcome


def coded_rows(args: argparse.Namespace) -> CodedRows:
    """The input as codes: stored ones, or else rows through the codec that the options give."""
    if any(map(is_codes_file, args.inputs)):
        if len(args.inputs) > 1:
            raise ValueError("give one file of codes, and nothing beside it")
        stored, outcome = coding.stored_codes(args, Path(args.inputs[0]))
        return CodedRows(stored.codec, len(stored.codes), lambda n: stored.codes[:n], outcome)
    if not args.inputs and (fitted := coding.load_decoder(args)):
        return _random_codes(args, fitted)
    rows, outcome = read_data(args)
    codec = coding.fit_or_load(args, rows, coding.read_weights(args, rows.shape[1]))
    outcome.include(coding.describe_codec(codec))
    return CodedRows(codec, len(rows), cache(lambda count: codec.encode(rows[:count])), outcome)


def _random_codes(args: argparse.Namespace, codec: Decoder) -> CodedRows:
    def codes(count: int) -> NDArray[np.uint8]:
        shape = (count, codec.form_.row_bytes)
        return np.random.default_rng(args.seed or 0).integers(256, size=shape, dtype=np.uint8)

    outcome = Outcome(
        {"data": {"source": "random codes"}}, [("Data", "none given; random codes stand in")]
    )
    return CodedRows(codec, args.rows or 4096, codes, outcome.include(coding.describe_codec(codec)))


class DenseWorkload(Workload):
    tables: ScoreTables | RowTables
    row_shape: tuple[int, ...]  # of one row's results

    def __init__(self, source: CodedRows, rows: int | None) -> None:
        self.source = source
        self.description = source.description
        self._asked_rows = rows
        self.rows = min(rows or source.rows, source.rows)

    @property
    def codes(self) -> NDArray[np.uint8]:
        return self.source.codes(self.rows)

    @property
    @abstractmethod
    def cycles_per_row(self) -> Fraction:
        """Over all passes."""

    @property
    @abstractmethod
    def link_bytes_per_row(self) -> tuple[int, int]:
        """To the chip and from it, over all passes."""

    @abstractmethod
    def _profile(self, device: Device, codes: NDArray[np.uint8], **options: Any) -> dict[str, Any]:
        """The report of `quadir.profiling.dense`."""

    def shortened(self, cycles: int) -> Self:
        part = copy.copy(self)
        part.rows = min(self.rows, max(4, int(cycles / self.cycles_per_row)))
        return part

    def rate(self, device: Device) -> Outcome:
        run = device.last_run
        cycles = run.stream_cycles or 0
        beats = self.rows * max(self.link_bytes_per_row) / self.params.port_bytes / cycles
        report = {"cycles": cycles, "table_cycles": run.table_cycles, "beats_per_clock": beats}
        text = f"{beats:.3f} beats a clock at the busier port (simulated)"
        detail = f"{cycles:,} cycles, latency included, after {run.table_cycles:,} to load tables"
        return Outcome(report, [("Pipeline", text), ("", detail)])

    def profile(self, device: Device, *, compare: bool = True) -> Outcome:
        codes = self.source.codes(min(self.rows, PROFILED_ROWS))
        return describe_profile(
            self._profile(device, codes, rows=self._asked_rows, compare=compare)
        )
