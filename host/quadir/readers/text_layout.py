"""Works out how a text table is written: separator, decimal mark, title, header and columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from statistics import fmean

import numpy as np

SEPARATORS = ("\t", ";", "|", ",", " ")
_GROUP_MARKS = " \u00a0\u202f'\u2019"
_NON_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(?=\{decimal}?\d)([1-9]\d{{0,2}}([{other}{_GROUP_MARKS}]\d{{3}})+|\d*)"
        rf"(\{decimal}\d*)?([ed][-+]?\d+)?",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, other in (".,", ",.")
}
_TO_PYTHON = {
    decimal: str.maketrans(f"{decimal}dD", ".ee", other + _GROUP_MARKS)
    for decimal, other in (".,", ",.")
}
MISSING = re.compile(r"|na|#?n/a|null|none|\?|-|#[a-z/0]+[!?]|##+", re.IGNORECASE)


@dataclass(frozen=True)
class TextLayout:
    separator: str
    decimal: str | None  # None while only whole numbers have been seen
    first_line: int  # after any title and header, counted from 1
    width: int
    names: list[str]  # empty where there is no header
    sample: list[list[str]]  # the first rows of data, as cells
    gaps_allowed: bool = False  # whether an empty cell, or one such as NA, reads as NaN
    has_options: bool = True  # whether columns and rows can be left out, as those of weights cannot


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"not a text table ({error})") from None
    return [cell.strip() for cell in cells]


def is_blank(line: str) -> bool:
    return not line.strip(' \t\r\n,;|"\x1a')


def number(cell: str, decimal: str | None) -> float | None:
    """The value of a cell, with digit grouping allowed, or None if it holds no number."""
    cell, decimal = cell.replace("\u2212", "-"), decimal or "."
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[decimal]))
    return float(cell) if _NON_FINITE.fullmatch(cell) else None


def _is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def _separator(lines: Sequence[str]) -> str:
    """The separator that leaves the largest share of numbers; among equals, one that splits."""

    def merit(separator: str) -> tuple[bool, float, bool]:
        rows = [split(line, separator) for line in lines]
        share = fmean(_is_number(cell) for row in rows for cell in row[:50] if cell)
        splits = all(len(row) > 1 for row in rows[len(rows) // 2 :])
        # Commas and spaces also occur inside numbers; the other separators never do.
        return splits and separator in "\t;|", round(share, 2), splits

    return max(SEPARATORS, key=merit)


def decimal_mark(rows: Iterable[list[str]], separator: str) -> str | None:
    """The decimal mark that the cells use, if any has one."""
    either: dict[str, str] = {}  # cells such as 1.250, which read both ways, by their mark
    for cell in chain.from_iterable(rows):
        with_point, with_comma = number(cell, "."), number(cell, ",")
        if (with_point is None) != (with_comma is None):
            return "," if with_point is None else "."
        if with_point is not None:
            either["," if "," in cell else "." if "." in cell else ""] = cell
    marks = either.keys() - {""}
    if not marks:
        return None
    # Spreadsheets write semicolons where the comma is their decimal mark.
    if marks == {","} and separator == ";":
        return ","
    if marks == {"."} and separator != ";" and not (separator == "\t" and "" in either):
        return "."
    raise ValueError(
        f"the mark in {either[min(marks)]!r} may separate decimals or thousands; "
        "say which mark is decimal with --decimal , or --decimal ."
    )


def _is_data(row: list[str], typical: list[str]) -> bool:
    """Whether a line near the top is data, perhaps faulty, and not a title or header."""
    if row[0].startswith("#") and not MISSING.fullmatch(row[0]):
        return False
    if row == ["", *map(str, range(len(row) - 1))]:  # a data frame's index and column numbers
        return False
    cells = [cell for cell, model in zip(row, typical, strict=False) if _is_number(model)]
    numbers = sum(map(_is_number, cells))
    others = [cell for cell in cells if not _is_number(cell) and not MISSING.fullmatch(cell)]
    if numbers == 0:
        return bool(cells) and not others
    words = sum(any(map(str.isalpha, cell)) for cell in others)
    return words < numbers or (words == numbers and len(row) == len(typical) and all(cells))


def _first_data_row(rows: list[list[str]], typical: list[str]) -> int:
    """A line with only gaps where numbers belong is data, unless a header is still to come."""
    numeric = (
        n for n, row in enumerate(rows) if any(map(_is_number, row)) and _is_data(row, typical)
    )
    first = next(numeric, None)
    if first is None:
        raise ValueError("has a header but no rows")
    while first and _is_data(rows[first - 1], typical):
        first -= 1
    return first


def _looks_like_labels(rows: list[list[str]], decimal: str | None) -> bool:
    """Whether the first row steps along its columns, as wavelengths do, unlike those below."""
    table = np.array([[number(cell, decimal) for cell in row] for row in rows], dtype=float)
    table = table[:, np.isfinite(table[1:]).all(axis=0) & np.isfinite(table[0])]
    if len(table) < 2 or table.shape[1] < 2:
        return False
    steps = np.diff(table)
    ordered = np.abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
    counting = (steps == 1).all(axis=1) & np.isin(table[:, 0], (0, 1))
    if counting[0]:
        return not (steps[1:] == 1).all(axis=1).any() and (table.shape[1] > 3 or (table % 1).any())
    low, high = table[1:].min(axis=0), table[1:].max(axis=0)
    apart = (table[0] > 2 * high - low) | (table[0] < 2 * low - high)
    unlike_the_rest = table.shape[1] > 7 and ordered[1:].mean() < 0.1
    return bool(ordered[0] and (unlike_the_rest or (len(table) > 8 and apart.mean() > 0.9)))


def _uncommented(header: list[str], width: int) -> list[str]:
    """A header without the `# ` that `numpy.savetxt` puts before it."""
    if header[0] == "#" and len(header) > width:
        return header[1:]
    return [header[0].removeprefix("# "), *header[1:]]


def find_layout(
    lines: Sequence[tuple[int, str]], header: bool | None, decimal: str | None
) -> TextLayout:
    """Read the layout off a file's first lines, given with their numbers, blank ones left out."""
    if not lines:
        raise ValueError("is empty")
    if "\0" in lines[0][1]:
        raise ValueError("is not UTF-8 text; save it as CSV in UTF-8")
    separator = _separator([line for _, line in lines[len(lines) // 2 :][-20:]])
    rows = [split(line, separator) for _, line in lines]
    typical = max(rows[len(rows) // 2 :][-20:], key=lambda row: sum(map(_is_number, row)))
    if not any(map(_is_number, typical)):
        raise ValueError(f"holds no numbers; line {lines[-1][0]} is {lines[-1][1].strip()[:60]!r}")
    first = _first_data_row(rows, typical)
    width = Counter(map(len, rows[first:])).most_common(1)[0][0]
    # A separator that ends every line starts no column.
    while width > 1 and not any(len(row) >= width and row[width - 1] for row in rows[first:]):
        if first and len(rows[first - 1]) >= width and rows[first - 1][width - 1]:
            break
        width -= 1
    decimal = decimal or decimal_mark(rows[first:], separator)
    above = _uncommented(rows[first - 1], width) if first else []
    has_names = len(above) >= max(width - 1, min(width, 2)) and all(above[1:width])
    top = [row[:width] for row in rows[first : first + 30] if len(row) >= width]
    if not has_names and header is None and _looks_like_labels(top, decimal):
        raise ValueError(
            f"line {lines[first][0]} ({', '.join(rows[first][:3])}, ...) looks like a header made "
            "of numbers; pass --header if it is one, or --no-header if it is data"
        )
    if header and not has_names:
        above, first, has_names = rows[first], first + 1, True
    if first == len(rows):
        raise ValueError("has a header but no rows")
    names = above[:width] if has_names else []
    names = [""] * (width - len(names)) + names if names else []  # R leaves row names unheaded
    first_line = lines[first - 1][0] + 1 if first else 1
    return TextLayout(separator, decimal, first_line, width, names, rows[first:])
