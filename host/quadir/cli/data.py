"""Rows from the command line: the reading options, and the bundled example."""

import argparse
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir.cli.options import given
from quadir.cli.outcome import Outcome
from quadir.readers import read_table
from quadir.readers.lazy import Rows
from quadir.readers.missing import CompleteRows
from quadir.readers.options import FLATTENINGS, ReadOptions

DATA_HELP = "rows in NumPy, CSV, Parquet, HDF5, MATLAB, .fvecs or raw form; several are joined"
EXAMPLE = "handwritten digits (Alpaydin and Kaynak, from scikit-learn)"


def _column_list(text: str) -> list[str]:
    return text.split(",")


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading rows")
    lists: dict[str, Any] = {"type": _column_list, "action": "extend", "metavar": "LIST"}
    add = group.add_argument
    add("--array", metavar="NAME", help="in a file that holds several; or write FILE:NAME")
    add("--columns", **lists, help="to read: headings, or numbers from 1, as in 2,5-9")
    add("--drop-columns", **lists, help="to leave out, given likewise")
    add("--label", metavar="COLUMN", help="a column of labels, which is no part of the rows")
    add("--header", action=argparse.BooleanOptionalAction, help="if line 1 is all numbers")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',', where both would read")
    add("--transpose", action="store_true", default=None, help="samples are the file's columns")
    add("--flatten", choices=FLATTENINGS, help="a row is the last axis, or all but the first")
    add("--dtype", metavar="TYPE", help="read raw binary of this type, such as float32 or '>i2'")
    add("--width", type=int, metavar="N", help="values in a row of raw binary")
    add(
        "--missing",
        type=float,
        metavar="VALUE",
        help="rows with this value, NaN or an empty cell are left out of fitting, and score NaN",
    )


def example_rows() -> NDArray[np.uint8]:
    from sklearn.datasets import load_digits

    return load_digits().data.astype(np.uint8)


def read_data(args: argparse.Namespace) -> tuple[Rows, Outcome]:
    """The rows of `args.inputs`, or the example where there are none. Sets `args.headings`."""
    if args.inputs:
        settings = ReadOptions(**given(args, *(field.name for field in fields(ReadOptions))))
        rows, args.headings = read_table(args.inputs, settings)
        source = args.inputs[0] if len(args.inputs) == 1 else f"{len(args.inputs)} files"
    else:
        rows, source, args.headings = example_rows(), EXAMPLE, []
    missing = int(rows.missing.sum()) if isinstance(rows, CompleteRows) else 0
    count, columns = len(rows) + missing, rows.shape[1]
    report = {"source": source, "rows": count, "columns": columns, "dtype": str(rows.dtype)}
    line = f"{count:,} rows × {columns:,} columns of {rows.dtype}, from {source}"
    lines = [("Data", line)]
    if missing:
        lines.append(("", f"{missing:,} of the rows are missing"))
    return rows, Outcome({"data": report | {"missing_rows": missing}}, lines)
