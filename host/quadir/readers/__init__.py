"""Reads users' rows and vectors from `.npy`, `.npz` and text tables."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir.readers.lazy import LazyRows, Rows, Spill, Stored
from quadir.readers.numpy_files import open_npy, open_npz
from quadir.readers.text import is_id_column, is_text_column, open_text, read_layout
from quadir.readers.text_layout import TextLayout, number

PathLike = str | os.PathLike[str]
Columns = Sequence[int | str]

LAZY_BYTES = 128 << 20
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat")


def split_array_name(path: PathLike) -> tuple[Path, str | None]:
    """`data.npz:X` names the array `X` in `data.npz`."""
    file, _, array = os.fspath(path).rpartition(":")
    return (Path(file), array) if file.lower().endswith(".npz") else (Path(path), None)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _is_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_TEXT_SUFFIXES)


def _open_binary(path: Path, array: str | None, least_ndim: int, spill: Spill) -> Stored:
    match path.suffix.lower():
        case ".npy":
            return open_npy(path)
        case ".npz":
            return open_npz(path, array, least_ndim, spill)
    path.open("rb").close()  # a missing file or a folder is the more useful thing to hear of
    raise ValueError(f"unknown file type; Quadir reads .npy, .npz, {', '.join(_TEXT_SUFFIXES)}")


def _indexes(columns: Columns, width: int, names: Sequence[str]) -> list[int]:
    """Columns given by heading, by number from 1, or as a range such as `3-10`."""
    headings = [name.casefold() for name in names]
    indexes: list[int] = []
    for column in columns:
        text = str(column).strip()
        first, _, last = text.partition("-")
        if first.isdecimal() and (last or first).isdecimal():
            if not 1 <= int(first) <= int(last or first) <= width:
                raise ValueError(f"has no column {text}; they are numbered from 1 to {width}")
            indexes += range(int(first) - 1, int(last or first))
        elif text.casefold() in headings:
            indexes += (index for index, name in enumerate(headings) if name == text.casefold())
        else:
            known = f"its headings start {', '.join(names[:8])}" if names else "it has no header"
            raise ValueError(f"has no column named {text!r}; {known}")
    return indexes


def _select(width: int, names: Sequence[str], keep: Columns | None, drop: Columns) -> list[int]:
    dropped = set(_indexes(drop, width, names))
    kept = range(width) if keep is None else _indexes(keep, width, names)
    if not (selected := [index for index in kept if index not in dropped]):
        raise ValueError("no column is left to read")
    return selected


def _refuse_labels(layout: TextLayout, selected: list[int], *, ids_allowed: bool) -> None:
    for column in selected:
        advice = f"leave it out with --drop-columns {column + 1}"
        if is_text_column(layout, column):
            raise ValueError(f"{layout.label(column)} holds text; {advice}")
        if not ids_allowed and is_id_column(layout, column):
            raise ValueError(
                f"{layout.label(column)} looks like row numbers or IDs; {advice}, "
                f"or keep it with --columns 1-{layout.width}"
            )


def read_rows(
    path: PathLike | Sequence[PathLike],
    *,
    columns: Columns | None = None,
    drop_columns: Columns = (),
    header: bool | None = None,
    decimal: str | None = None,
) -> Rows:
    """Read a matrix whose rows are samples, from one file or from several in order.

    Gives a NumPy array or, past 128 MiB, a `LazyRows` that reads the rows it is indexed with.
    Columns are given by heading or by number from 1. `header` and `decimal` settle what a text
    file leaves ambiguous. `data.npz:X` picks the array `X`.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if not paths:
        raise ValueError("no file to read")
    spill = Spill()
    parts: list[Stored] = []
    first_headings: list[str] = []
    for file, array in map(split_array_name, paths):
        with _naming(file):
            if _is_text(file):
                layout = read_layout(file, header, decimal)
                selected = _select(layout.width, layout.names, columns, drop_columns)
                _refuse_labels(layout, selected, ids_allowed=columns is not None)
                headings = [layout.names[index].casefold() for index in selected if layout.names]
                if headings and first_headings and headings != first_headings:
                    raise ValueError("its column headings differ from those of the files before it")
                first_headings = first_headings or headings
                part = open_text(file, layout, selected, spill)
            else:
                part = _open_binary(file, array, 2, spill)
                if len(part.shape) != 2 or 0 in part.shape:
                    fault = "is empty" if 0 in part.shape else f"is {len(part.shape)}-dimensional"
                    raise ValueError(
                        f"its array of shape {part.shape} {fault}; Quadir needs rows by columns"
                    )
                if columns is not None or drop_columns:
                    part = part._replace(columns=_select(part.shape[1], [], columns, drop_columns))
            if parts and part.width != parts[0].width:
                raise ValueError(f"has {part.width} columns, but {paths[0]} has {parts[0].width}")
            parts.append(part)
    rows = LazyRows(parts)
    return rows if rows.nbytes > LAZY_BYTES else rows[:]


def _text_vectors(path: Path, length: int) -> NDArray[Any]:
    # The length settles what a table of rows leaves open: headers and labels.
    layout = read_layout(path, header=False, decimal=None)
    pairs = [",".join(row) for row in layout.sample if layout.separator == ","]
    one_number_each = pairs and all(number(pair, ",") is not None for pair in pairs)
    if one_number_each and layout.width == 2 and length != 2 and not layout.names:
        raise ValueError(
            "each line may be one number with a decimal comma, or two whole numbers; "
            "use decimal points, or separate columns with semicolons"
        )
    labelled = is_text_column(layout, 0) or (bool(layout.names) and is_id_column(layout, 0))
    table = open_text(path, layout, range(labelled, layout.width), Spill()).mapped()
    # A data frame without column names is saved with a header of 0, 1, ...
    numbered = not layout.names and np.array_equal(table[0], np.arange(table.shape[1]))
    if numbered and len(table) > 1 and (len(table) == length + 1 or table.shape[1] == length):
        return table if len(table) == length else table[1:]
    return table


def read_vectors(path: PathLike, length: int) -> NDArray[np.float64]:
    """Read vectors of a known length, as `(length,)` for one and `(length, k)` for several.

    The file may hold them as columns or as rows. A square table is read as columns.
    """
    file, array = split_array_name(path)
    with _naming(file):
        if _is_text(file):
            table = _text_vectors(file, length)
        else:
            table = _open_binary(file, array, 1, Spill()).mapped()
        if table.ndim not in (1, 2) or length not in table.shape or table.size == 0:
            raise ValueError(f"has shape {table.shape}, but each vector needs {length} values")
        vectors = np.array(table if len(table) == length else table.T, dtype=np.float64, order="C")
        if not np.isfinite(vectors).all():
            position = np.argwhere(~np.isfinite(vectors))[0][0]
            raise ValueError(f"value {position + 1} of a vector is NaN or infinite")
    return vectors.ravel() if vectors.size == length else vectors
