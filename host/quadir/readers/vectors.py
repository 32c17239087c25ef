"""Weight vectors and right-hand sides. Their known length settles what a table leaves open."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir.codecs.checks import check_column_order
from quadir.readers.formats import PathLike, is_text, open_array, reading
from quadir.readers.lazy import Spill
from quadir.readers.options import ReadOptions
from quadir.readers.text import is_id_column, is_text_column, open_text, read_layout
from quadir.readers.text_layout import TextLayout, number


def _holds_words(layout: TextLayout, column: int) -> bool:
    """Past the first column, text with digits, such as `5%`, may be a vector and must be read."""
    cells = "".join(row[column] for row in layout.sample if row[column:])
    return is_text_column(layout, column) and not (column and any(map(str.isdigit, cells)))


def _from_text(
    path: Path, length: int, decimal: str | None, headings: Sequence[str]
) -> NDArray[Any]:
    layout = read_layout(path, header=False, decimal=decimal)
    pairs = [",".join(row) for row in layout.sample if layout.separator == ","]
    one_number_each = pairs and all(number(pair, ",") is not None for pair in pairs)
    if one_number_each and layout.width == 2 and length != 2 and not (layout.names or decimal):
        raise ValueError(
            "each line may be one number with a decimal comma, or two whole numbers; "
            "use decimal points, or separate columns with semicolons"
        )
    texts = [column for column in range(layout.width) if _holds_words(layout, column)]
    indexed = layout.width > 1 and bool(layout.names) and is_id_column(layout, 0)
    columns = [column for column in range(indexed, layout.width) if column not in texts] or [0]
    for column in texts:
        check_column_order(
            headings, (row[column] for row in layout.sample if row[column:]), "it has"
        )
    table = open_text(path, replace(layout, has_options=False), columns, Spill()).mapped()
    if layout.names and len(table) != length:
        check_column_order(headings, (layout.names[column] for column in columns), "it has")
    # A data frame without column names is saved with a header of 0, 1, ...
    numbered = not layout.names and np.array_equal(table[0], np.arange(table.shape[1]))
    if numbered and len(table) > 1 and (len(table) == length + 1 or table.shape[1] == length):
        return table if len(table) == length else table[1:]
    return table


def read_vectors(
    path: PathLike,
    length: int,
    *,
    array: str | None = None,
    decimal: str | None = None,
    headings: Sequence[str] = (),
) -> NDArray[np.float64]:
    """Read vectors of a known length, as `(length,)` for one and `(length, k)` for several.

    The file may hold them as columns or as rows; a square table is read as columns. `array` and
    `decimal` are those of `read_rows`. A text table that names its values in another order than
    `headings` is refused.
    """
    with reading(path, ReadOptions(array=array, decimal=decimal)) as (file, settings):
        if is_text(file, settings):
            table = _from_text(file, length, settings.decimal, headings)
        else:
            table = open_array(file, settings, 1, Spill())[0].mapped()
        if table.ndim not in (1, 2) or length not in table.shape or table.size == 0:
            raise ValueError(f"has shape {table.shape}, but each vector needs {length} values")
        vectors = np.array(table if len(table) == length else table.T, dtype=np.float64, order="C")
        if not np.isfinite(vectors).all():
            position = np.argwhere(~np.isfinite(vectors))[0][0]
            raise ValueError(f"value {position + 1} of a vector is NaN or infinite")
    return vectors.ravel() if vectors.size == length else vectors
