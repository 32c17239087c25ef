"""Harwell-Boeing and Rutherford-Boeing files.

SciPy's reader takes only unsymmetric files with no right-hand side, and stops at a `D` exponent or
at fields that touch, which rules out most published files.
"""

import re
from itertools import islice
from typing import IO

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.sparse.readers.entries import assemble, check_claim

_MIRRORS = {"U": 0, "R": 0, "S": 1, "H": 1, "Z": -1}
_FORMAT = re.compile(r"\((?:(-?\d+)P,?)?\d*\(?(?:(-?\d+)P,?)?(?:[IFDG]|E[SN]?)([1-9]\d*)")
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:(?:[ED]|(?=[-+]))([-+]?\d+))?", re.ASCII)
_PLAIN = re.compile(r"[-+.E0-9\s]*")


def read_harwell_boeing(stream: IO[str]) -> sparse.csr_array:
    _, cards, sizes, formats = (stream.readline(1000).upper() for _ in range(4))
    kind = re.match(r"\s*([RIPC])([URSHZ])([AE])((?:\s+\d+){3})", sizes)
    if not kind or not re.fullmatch(r"(\s*\d+\b){4,5}\s*", cards):
        raise ValueError(
            "not a Harwell-Boeing file: line 2 should count the lines, and line 3 should give a "
            "type, such as RUA, and the size"
        )
    if kind[1] == "C":
        raise ValueError("has complex values, and only real ones are supported")
    if kind[3] == "E":
        raise ValueError("holds unassembled finite elements; only assembled matrices are supported")
    rows, columns, entries = map(int, kind[4].split())
    check_claim(rows, columns, entries)
    _, *lines = map(int, cards.split())
    if lines[3:] and lines[3]:
        stream.readline()  # describes the right-hand sides, which follow the matrix
    layouts = list(_FORMAT.finditer(formats.replace(" ", "")))
    if len(layouts) < (2 if kind[1] == "P" else 3):
        raise ValueError(f"line 4 should give Fortran formats, got {formats.strip()!r}")

    starts = _section(stream, lines[0], layouts[0], columns + 1, "column pointers") - 1
    places = _section(stream, lines[1], layouts[1], entries, "row indexes") - 1
    if kind[1] == "P":
        values = np.ones(entries)
    else:
        values = _section(stream, lines[2], layouts[2], entries, "values")
    lengths = np.diff(starts)
    if starts[0] != 0 or starts[-1] != entries or (lengths < 0).any() or (lengths % 1).any():
        raise ValueError(f"its column pointers must be whole and rise from 1 to {entries + 1}")
    if (outside := (places < 0) | (places >= rows) | (places % 1 != 0)).any():
        raise ValueError(f"row index {places[outside][0] + 1:g} is out of range 1..{rows}")
    if kind[1] == "I" and (values % 1).any():
        raise ValueError(f"is declared integer, but holds {values[values % 1 != 0][0]}")
    of_entry = np.arange(columns, dtype=np.int32).repeat(lengths.astype(np.int64))
    return assemble((rows, columns), places.astype(np.int32), of_entry, values, _MIRRORS[kind[2]])


def _section(
    stream: IO[str], line_count: int, layout: re.Match[str], count: int, name: str
) -> NDArray[np.float64]:
    """Fields are set apart by blanks or, where they touch, by their width."""
    lines = list(islice(stream, min(line_count, count + 1)))
    text = "".join(lines).upper().replace("D", "E")
    fields = text.split()
    if len(fields) != count:
        width = int(layout[3])
        cut = (
            line[start : start + width].strip()
            for line in text.splitlines()
            for start in range(0, len(line), width)
        )
        fields = list(filter(None, cut))
    if len(fields) != count:
        raise ValueError(f"truncated or damaged: has {len(fields)} {name} where {count} are due")
    scale = int(layout[1] or layout[2] or 0)
    if _PLAIN.fullmatch(text) and (not scale or text.count("E") == count):
        try:
            return np.array(fields, dtype=np.float64)
        except ValueError:
            pass  # the careful reading knows more forms, and names a fault
    return np.array([_fortran_number(field, scale, name) for field in fields])


def _fortran_number(field: str, scale: int, name: str) -> float:
    """An exponent may lack its letter. A format's scale factor applies where there is none."""
    if not (number := _NUMBER.fullmatch(field)):
        raise ValueError(f"{field[:40]!r} among its {name} is not a finite number")
    return float(f"{number[1]}e{number[2] or -scale}")
