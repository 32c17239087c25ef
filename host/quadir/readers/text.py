"""CSV, TSV and space-separated tables, plain or gzipped, parsed a block at a time."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from quadir.readers.columns import column_label, holds_ids, numeric_columns
from quadir.readers.lazy import BLOCK_BYTES, Spill, Stored
from quadir.readers.options import ReadOptions
from quadir.readers.text_layout import (
    MISSING,
    TextLayout,
    decimal_mark,
    find_layout,
    is_blank,
    number,
    split,
)

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 18


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"not a gzip file, or a truncated or damaged one ({error})") from None


def read_layout(path: Path, header: bool | None, decimal: str | None) -> TextLayout:
    lines: list[tuple[int, str]] = []
    characters = 0
    with _opened(path) as stream:
        for line_number, line in enumerate(stream, 1):
            if not is_blank(line):
                lines.append((line_number, line))
                characters += len(line)
            if len(lines) == _SAMPLE_LINES or (len(lines) > 20 and characters > _SAMPLE_CHARACTERS):
                break
    return find_layout(lines, header, decimal)


def is_text_column(layout: TextLayout, column: int) -> bool:
    cells = [row[column] for row in layout.sample if len(row) > column]
    filled = [cell for cell in cells if not MISSING.fullmatch(cell)]
    return bool(filled) and all(number(cell, layout.decimal) is None for cell in filled)


def is_id_column(layout: TextLayout, column: int) -> bool:
    def whole_numbers() -> list[float]:
        cells = [row[column] for row in layout.sample if len(row) > column]
        return [float(cell) for cell in cells] if all(map(str.isdecimal, cells)) else []

    return holds_ids(column, layout.names, whole_numbers)


def _parse_carefully(
    line: str, line_number: int, layout: TextLayout, columns: Sequence[int]
) -> list[float]:
    cells = split(line, layout.separator)
    if len(cells) < layout.width or any(cells[layout.width :]):
        raise ValueError(
            f"line {line_number} has {len(cells)} cells where the other rows have {layout.width}"
        )
    values = []
    for column in columns:
        value = number(cells[column], layout.decimal)
        if value is None and MISSING.fullmatch(cells[column]) and layout.gaps_allowed:
            value = np.nan
        elif value is None:
            fault = f"{cells[column][:40]!r} is not a number" if cells[column] else "is empty"
            gaps = ", or such rows with --missing nan" if MISSING.fullmatch(cells[column]) else ""
            advice = f". Correct it, or leave the column out with --drop-columns {column + 1}{gaps}"
            place = f"line {line_number}, {column_label(column, layout.names)}"
            raise ValueError(f"{place}: {fault}{advice * layout.has_options}")
        values.append(value)
    return values


def _is_row(line: str, layout: TextLayout) -> bool:
    """Where gaps are allowed, a row of empty cells keeps its place, as a missing row."""
    if not is_blank(line):
        return True
    has_cells = layout.gaps_allowed and layout.separator != " " and line.strip(" \r\n\x1a")
    return bool(has_cells) and len(split(line, layout.separator)) >= layout.width


def _parse(
    lines: list[str], first_line: int, layout: TextLayout, columns: Sequence[int]
) -> NDArray[np.float64]:
    numbered = [(n, line) for n, line in enumerate(lines, first_line) if _is_row(line, layout)]
    plain = [line.rstrip().removesuffix(layout.separator) for _, line in numbered]
    if not plain:
        return np.empty((0, len(columns)))
    skipped: dict[Any, Any] = dict.fromkeys(
        set(range(layout.width)) - set(columns), lambda cell: 0.0
    )
    if layout.decimal == ",":  # swapped, so that a grouping point fails here and is not misread
        swap = str.maketrans(",.", ".,")
        plain = [line.translate(swap) for line in plain]
    separator = None if layout.separator == " " else layout.separator
    if all(plain) and not (layout.decimal == separator == ","):
        with suppress(ValueError):
            table = np.loadtxt(
                plain,
                delimiter=separator,
                quotechar='"',
                comments=None,
                converters=skipped,
                ndmin=2,
            )
            if table.shape == (len(plain), layout.width):
                return table[:, columns]
    # Cell by cell: this reads digit grouping, and finds the place of any fault.
    return np.array([_parse_carefully(line, n, layout, columns) for n, line in numbered])


def open_text(path: Path, layout: TextLayout, columns: Sequence[int], spill: Spill) -> Stored:
    def blocks(layout: TextLayout) -> Iterator[NDArray[np.float64]]:
        with _opened(path) as stream:
            line_number = 1 + sum(1 for _ in islice(stream, layout.first_line - 1))
            while lines := stream.readlines(BLOCK_BYTES):
                if layout.decimal is None:
                    marks = re.compile(r'[."]' if layout.separator == "," else "[.,]")
                    rows = (split(line, layout.separator) for line in filter(marks.search, lines))
                    layout = replace(layout, decimal=decimal_mark(rows, layout.separator))
                yield _parse(lines, line_number, layout, columns)
                line_number += len(lines)

    return spill.store(blocks(layout), np.dtype(np.float64), (-1, len(columns)))


def open_table(path: Path, options: ReadOptions, spill: Spill) -> tuple[Stored, list[str]]:
    """The chosen columns, and their headings."""
    layout = read_layout(path, options.header, options.decimal)
    layout = replace(layout, gaps_allowed=options.missing is not None)
    tests = partial(is_text_column, layout), partial(is_id_column, layout)
    columns = numeric_columns(layout.width, layout.names, options, *tests)
    headings = [layout.names[column] for column in columns if layout.names]
    return open_text(path, layout, columns, spill), headings
