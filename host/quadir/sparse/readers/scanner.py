"""A strict scan of Matrix Market entries, so that SciPy converts only well-formed numbers."""

import io
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io import mmread

from quadir_hw.jit import jit

_LARGEST_INDEX = (1 << 31) - 1
_NEWLINE, _SPACE, _TAB, _PERCENT, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _D, _E = b"\n \t%+-.09de"


class Scanned(NamedTuple):
    """Entries up to the first line that is not one, with lines counted from 0."""

    indexes: NDArray[np.int32]  # (index fields, entries)
    values: NDArray[np.float64]
    lines: NDArray[np.int32]
    lines_passed: int
    complete: bool


def scan(text: str, index_fields: int, has_value: bool) -> Scanned:
    """Each entry is a line of whole numbers and then, perhaps, a decimal number."""
    data = np.frombuffer(text.encode() + b"\n", np.uint8)
    indexes, lines, digits, passed, complete = _scan(data, index_fields, has_value)
    if has_value and len(lines):
        header = b"%%%%MatrixMarket matrix array real general\n%d 1\n" % len(lines)
        values = mmread(io.BytesIO(header + digits.data)).ravel()
    else:
        values = np.ones(len(lines))
    return Scanned(indexes, values, lines, passed, complete)


@jit(inline="always")
def _past_blanks(data: NDArray, at: int) -> int:
    while data[at] == _SPACE or data[at] == _TAB:
        at += 1
    return at


@jit(inline="always")
def _past_digits(data: NDArray, at: int) -> int:
    while _ZERO <= data[at] <= _NINE:
        at += 1
    return at


@jit(inline="always")
def _past_number(data: NDArray, start: int) -> int:
    """The end of a number with no sign of its own, or -1."""
    at = _past_digits(data, start)
    digits = at - start
    if data[at] == _POINT:
        at = _past_digits(data, at + 1)
        digits = at - start - 1
    if digits and _D <= data[at] | 0x20 <= _E:
        first = at + 1 + (data[at + 1] == _PLUS or data[at + 1] == _MINUS)
        at = _past_digits(data, first)
        digits = at - first
    return at if digits else -1


@jit(nogil=True)
def _scan(data: NDArray, index_fields: int, has_value: bool) -> tuple:
    """`data` ends with a newline. Values come back as text, one a line, with `e` exponents."""
    most = len(data) // (2 * (index_fields + has_value))
    indexes, lines = np.empty((index_fields, most + 1), np.int32), np.empty(most, np.int32)
    digits = np.empty(len(data), np.uint8)
    at = line = count = filled = 0
    while at < len(data):
        at = _past_blanks(data, at)
        if data[at] != _NEWLINE and data[at] != _PERCENT:
            good, end = True, filled
            for field in range(index_fields):
                first = at = at + (data[at] == _PLUS)
                index = 0
                while _ZERO <= data[at] <= _NINE:
                    index = min(10 * index + data[at] - _ZERO, _LARGEST_INDEX)
                    at += 1
                indexes[field, count] = index
                last, at = at, _past_blanks(data, at)
                good &= first < last and (last < at or data[at] == _NEWLINE)
            if good and has_value:
                last = _past_number(data, at + (data[at] == _PLUS or data[at] == _MINUS))
                good = last >= 0
                for place in range(at + (data[at] == _PLUS), last):
                    digits[end] = _E if data[place] > _NINE else data[place]
                    end += 1
                digits[end] = _NEWLINE
                at, end = _past_blanks(data, max(at, last)), end + 1
            if not good or (data[at] != _NEWLINE and data[at] != _PERCENT):
                return indexes[:, :count].copy(), lines[:count], digits[:filled], line, False
            lines[count], count, filled = line, count + 1, end
        while data[at] != _NEWLINE:
            at += 1
        at, line = at + 1, line + 1
    return indexes[:, :count].copy(), lines[:count], digits[:filled], line - 1, True
