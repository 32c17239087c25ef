"""Reads users' rows and vectors, in the formats that they have them in."""

import os
from collections.abc import Sequence
from typing import Any

from quadir.readers.formats import PathLike, open_matrix, reading, split_array_name
from quadir.readers.lazy import LazyRows, Rows, Spill, Stored
from quadir.readers.missing import CompleteRows
from quadir.readers.options import ReadOptions
from quadir.readers.vectors import read_vectors

__all__ = ["read_rows", "read_table", "read_vectors", "split_array_name"]

LAZY_BYTES = 128 << 20


def read_rows(path: PathLike | Sequence[PathLike], **options: Any) -> Rows:
    """Read a matrix whose rows are samples, from one file or from several in order.

    Gives a NumPy array or, past 128 MiB, a `LazyRows` that reads the rows it is indexed with. The
    options are the fields of `ReadOptions`; `missing` gives a `CompleteRows`.
    """
    return read_table(path, ReadOptions(**options))[0]


def read_table(
    path: PathLike | Sequence[PathLike], settings: ReadOptions
) -> tuple[Rows, list[str]]:
    """The rows, and their columns' headings if they have any."""
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not paths:
        raise ValueError("no file to read")
    spill = Spill()
    parts: list[Stored] = []
    first_headings: list[str] = []
    for each in paths:
        with reading(each, settings) as (file, file_settings):
            part, headings = open_matrix(file, file_settings, spill)
            if parts and part.width != parts[0].width:
                raise ValueError(f"has {part.width} columns, but {paths[0]} has {parts[0].width}")
            headings = [heading.casefold() for heading in headings]
            if headings and first_headings and headings != first_headings:
                raise ValueError("its column headings differ from those of the files before it")
            first_headings = first_headings or headings
            parts.append(part)
    lazy = LazyRows(parts)
    rows = lazy if lazy.nbytes > LAZY_BYTES else lazy[:]
    complete = rows if settings.missing is None else CompleteRows(rows, settings.missing)
    return complete, first_headings
