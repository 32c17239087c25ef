"""Picks a table's columns, and refuses those that label its rows."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from quadir.readers.options import Columns, ReadOptions

_ID_NAME = re.compile(r"|#|index|unnamed: 0|(.*[ _.])?id", re.IGNORECASE)
_LEAST_COUNTED_ROWS = 8


def column_label(column: int, names: Sequence[str]) -> str:
    named = column < len(names) and names[column]
    return f"column {column + 1}" + (f" ({names[column]!r})" if named else "")


def find_columns(columns: Columns, width: int, names: Sequence[str]) -> list[int]:
    headings = [name.casefold() for name in names]
    indexes: list[int] = []
    for column in columns:
        text = str(column).strip()
        first, _, last = text.partition("-")
        numbered = first.isdecimal() and (last or first).isdecimal()
        if numbered and 1 <= int(first) <= int(last or first) <= width:
            indexes += range(int(first) - 1, int(last or first))
        elif text.casefold() in headings:
            indexes += (index for index, name in enumerate(headings) if name == text.casefold())
        elif numbered:
            raise ValueError(f"has no column {text}; they are numbered from 1 to {width}")
        else:
            known = f"its headings start {', '.join(names[:8])}" if names else "it has no header"
            raise ValueError(f"has no column named {text!r}; {known}")
    return indexes


def select_columns(width: int, names: Sequence[str], options: ReadOptions) -> list[int]:
    label = [] if options.label is None else [options.label]
    dropped = set(find_columns([*options.drop_columns, *label], width, names))
    kept = range(width) if options.columns is None else find_columns(options.columns, width, names)
    if not (selected := [index for index in kept if index not in dropped]):
        raise ValueError("no column is left to read")
    return selected


def holds_ids(column: int, names: Sequence[str], whole_numbers: Callable[[], ArrayLike]) -> bool:
    """Whether whole numbers name their rows: by heading, or as a first column that counts.

    `whole_numbers` gives the column's first values, or none if any has a fraction.
    """
    headed = bool(names) and _ID_NAME.fullmatch(names[column]) is not None
    values = np.asarray(whole_numbers() if headed or column == 0 else [], dtype=np.float64)
    counts = len(values) >= _LEAST_COUNTED_ROWS and (np.diff(values) == 1).all()
    return bool(len(values) and (headed or counts))


def numeric_columns(
    width: int,
    names: Sequence[str],
    options: ReadOptions,
    is_text: Callable[[int], bool],
    is_id: Callable[[int], bool],
) -> list[int]:
    """The columns to read from a table, none of which may be text or, unless asked for, IDs."""
    selected = select_columns(width, names, options)
    for column in selected:
        advice = f"leave it out with --drop-columns {column + 1} or --label {column + 1}"
        if is_text(column):
            raise ValueError(f"{column_label(column, names)} holds text; {advice}")
        if options.columns is None and width > 1 and is_id(column):
            raise ValueError(
                f"{column_label(column, names)} looks like row numbers or IDs; {advice}, "
                f"or keep it with --columns 1-{width}"
            )
    return selected
