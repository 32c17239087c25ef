"""Rows from the command line: the reading options, and the bundled example."""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir.cli.outcome import Outcome
from quadir.readers import read_rows
from quadir.readers.lazy import Rows

DATA_HELP = "rows as .npy, .npz (FILE.npz:ARRAY picks one) or .csv; several files are joined"
EXAMPLE = "handwritten digits (Alpaydin and Kaynak, from scikit-learn)"


def _column_list(text: str) -> list[str]:
    return text.split(",")


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading rows")
    lists: dict[str, Any] = {"type": _column_list, "action": "extend", "metavar": "LIST"}
    group.add_argument("--columns", **lists, help="headings, or numbers from 1, as in 2,5-9")
    group.add_argument("--drop-columns", **lists, help="columns to leave out, given likewise")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a first line of numbers is a header",
    )
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")


def example_rows() -> NDArray[np.uint8]:
    from sklearn.datasets import load_digits

    return load_digits().data.astype(np.uint8)


def read_data(args: argparse.Namespace) -> tuple[Rows, Outcome]:
    """The rows of `args.inputs`, or the example where there are none."""
    if args.inputs:
        rows = read_rows(
            args.inputs,
            columns=args.columns,
            drop_columns=args.drop_columns or (),
            header=args.header,
            decimal=args.decimal,
        )
        source = args.inputs[0] if len(args.inputs) == 1 else f"{len(args.inputs)} files"
    else:
        rows, source = example_rows(), EXAMPLE
    count, columns = rows.shape
    report = {"source": source, "rows": count, "columns": columns, "dtype": str(rows.dtype)}
    line = f"{count:,} rows × {columns:,} columns of {rows.dtype}, from {source}"
    return rows, Outcome({"data": report}, [("Data", line)])
