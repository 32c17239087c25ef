"""What a user can say about how to read a file."""

from collections.abc import Sequence
from dataclasses import dataclass

Columns = Sequence[int | str]
FLATTENINGS = ("cube", "images")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns go by heading, by number from 1, or as a range such as `"3-10"`."""

    array: str | None = None  # in a file that holds several
    columns: Columns | None = None
    drop_columns: Columns = ()
    label: int | str | None = None  # a column of labels, which is no part of the rows
    header: bool | None = None  # whether a first line of numbers is a header
    decimal: str | None = None
    transpose: bool = False  # samples are columns in the file
    flatten: str | None = None  # "cube": the last axis is a row; "images": all but the first are
    dtype: str | None = None  # with `width`, reads the file as raw binary
    width: int | None = None
    missing: float | None = None  # this value, NaN and empty cells mark a row as missing

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}")
        if self.flatten not in (None, *FLATTENINGS):
            raise ValueError(f"flatten must be one of {FLATTENINGS}, got {self.flatten!r}")
        if (self.dtype is None) != (self.width is None):
            raise ValueError("raw binary needs both --dtype and --width")
        for name in ("columns", "drop_columns"):
            if isinstance(value := getattr(self, name), str | int):
                object.__setattr__(self, name, [value])
