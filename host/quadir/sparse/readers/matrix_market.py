"""Matrix Market files, as specified and as people publish them."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.sparse.readers.entries import assemble, check_claim
from quadir.sparse.readers.scanner import Scanned, scan

_BLOCK_CHARACTERS = 1 << 22
_LONGEST_LINE = 1 << 20
_MIRRORS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}
_BANNER_WORDS = {
    "object": ("matrix", "vector"),
    "format": ("coordinate", "array"),
    "field": ("real", "double", "integer", "unsigned-integer", "pattern", "complex"),
    "symmetry": tuple(_MIRRORS),
}
_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")


@dataclass
class _Header:
    index_fields: int
    field: str
    mirror: int
    has_value: bool
    shape: tuple[int, int] = (0, 1)
    entries: int = 0
    lines: int = 0  # before the first entry
    unread: str = ""  # a first entry that was met while looking for the size


def read_matrix_market(stream: IO[str]) -> sparse.csr_array:
    """A vector reads as one column."""
    header = _read_header(stream)
    blocks = list(_entry_blocks(stream, header))
    values = np.concatenate([block.values for block in blocks])
    if len(values) != header.entries and (header.index_fields or len(values) != _most(header)):
        raise ValueError(
            f"truncated or damaged: declares {header.entries} entries, but has {len(values)}"
        )
    if header.field == "pattern" and header.has_value:
        warnings.warn("the banner says pattern, so the listed values were read as 1", stacklevel=2)
        values[:] = 1
    if not header.index_fields:
        rows, columns = _array_places(header, len(values))
    else:
        places = np.concatenate([block.indexes for block in blocks], axis=1)
        places -= _first_index(header, places, blocks)
        rows, columns = places if len(places) == 2 else (places[0], np.zeros_like(places[0]))
    del blocks
    return assemble(header.shape, rows, columns, values, header.mirror)


def _read_banner(line: str) -> tuple[_Header, bool]:
    """The header so far, and whether the file holds a vector."""
    first, *words = line.lower().split() or [""]
    if first.lstrip("%") != "matrixmarket":
        raise ValueError(
            "has no Matrix Market banner to say how its numbers are laid out: it starts with "
            f"{line.strip()[:40]!r}, not, say, '%%MatrixMarket matrix coordinate real general'"
        )
    if len(words) != len(_BANNER_WORDS):
        raise ValueError(f"its banner must give {', '.join(_BANNER_WORDS)}, got {words[:8]}")
    for word, (name, known) in zip(words, _BANNER_WORDS.items(), strict=True):
        if word not in known:
            raise ValueError(f"its banner's {name} is {word[:40]!r}, not one of {', '.join(known)}")
    kind, layout, field, symmetry = words
    if field == "complex":
        raise ValueError("has complex values, and only real ones are supported")
    if kind == "vector" and symmetry != "general":
        raise ValueError(f"a vector cannot be {symmetry}")
    if field == "pattern" and (layout == "array" or _MIRRORS[symmetry] < 0):
        raise ValueError(f"a pattern has no values, so it cannot be {layout} {symmetry}")
    index_fields = 0 if layout == "array" else 1 if kind == "vector" else 2
    return _Header(index_fields, field, _MIRRORS[symmetry], field != "pattern"), kind == "vector"


def _read_header(stream: IO[str]) -> _Header:
    numbered = enumerate(iter(lambda: stream.readline(_LONGEST_LINE), ""), 1)
    lines = ((number, line) for number, line in numbered if line.strip())
    header, is_vector = _read_banner(next(lines, (0, ""))[1])
    names = ["length"] if is_vector else ["rows", "columns"]
    names += ["entries"] if header.index_fields else []
    comment = ""
    for header.lines, line in lines:
        if not line.lstrip().startswith("%"):
            break
        comment = line
    else:
        raise ValueError(f"truncated: it ends before the line that gives {', '.join(names)}")
    sizes = _whole_numbers(line.partition("%")[0], len(names))
    if not sizes and not header.has_value and _whole_numbers(line, header.index_fields):
        sizes = _whole_numbers(comment.lstrip("% \t"), len(names))
        header.lines, header.unread = header.lines - bool(sizes), line
    if not sizes:
        raise ValueError(
            f"line {header.lines} should give {', '.join(names)}, got {line.strip()[:60]!r}"
        )
    if header.unread:
        warnings.warn(f"the size was read from the comment {comment.strip()!r}", stacklevel=2)
    rows, columns = header.shape = sizes[0], 1 if is_vector else sizes[1]
    header.entries = sizes[-1] if header.index_fields else rows * columns
    check_claim(rows, columns, header.entries)
    if header.mirror and not header.index_fields and rows == columns:
        header.entries = rows * (rows + header.mirror) // 2
    return header


def _whole_numbers(line: str, count: int) -> list[int]:
    fields = line.split()
    good = len(fields) == count and all(map(_WHOLE.fullmatch, fields))
    return [int(field) for field in fields] if good else []


def _most(header: _Header) -> int:
    """A symmetric array may list both its triangles."""
    return header.entries if header.index_fields else header.shape[0] * header.shape[1]


def _entry_blocks(stream: IO[str], header: _Header) -> Iterator[Scanned]:
    """At least one block, checked, with its lines numbered as in the file."""
    first_line, count, text = header.lines + 1, 0, header.unread
    while True:
        text += stream.read(_BLOCK_CHARACTERS) + stream.readline(_LONGEST_LINE)
        block = scan(text, header.index_fields, header.has_value)
        if not (header.has_value or count or len(block.lines) or block.complete):
            valued = scan(text, header.index_fields, True)
            if len(valued.lines):
                block, header.has_value = valued, True
        room, count = _most(header) - count, count + len(block.lines)
        if (fault := _first_fault(header, block, room)) is not None:
            line = block.lines[fault[0]]
            raise ValueError(_quoting(first_line + line, text.split("\n")[line], fault[1]))
        yield block._replace(lines=block.lines + first_line)
        first_line += block.lines_passed
        if not block.complete:
            rest = text.split("\n", block.lines_passed)[-1] + stream.read(_BLOCK_CHARACTERS)
            if count != header.entries or not _is_appendix(rest, header) or stream.read(1):
                line_text = rest.partition("\n")[0]
                raise ValueError(_quoting(first_line, line_text, _diagnosis(line_text, header)))
            message = f"the text from line {first_line}, after the last entry, was left out"
            warnings.warn(message, stacklevel=2)
        if not (text and block.complete):
            return
        text = ""


def _quoting(number: int, line: str, fault: str) -> str:
    return f"line {number}, {line.strip()[:60]!r}: {fault}"


def _first_fault(header: _Header, block: Scanned, room: int) -> tuple[int, str] | None:
    if len(block.lines) > room:
        return room, f"more entries than the {header.entries} declared"
    faults = {"the value is not finite in float64": ~np.isfinite(block.values)}
    if "integer" in header.field:
        faults["the value is not whole, but the banner says integer; if so, make it real"] = (
            block.values != np.rint(block.values)
        )
    for name, size, indexes in zip(("row", "column"), header.shape, block.indexes, strict=False):
        faults[f"the {name} index is out of range 1..{size}"] = indexes > size
    return min(
        ((int(at.argmax()), fault) for fault, at in faults.items() if at.any()), default=None
    )


def _is_appendix(rest: str, header: _Header) -> bool:
    """Whether what follows the entries starts with a word, and has no line that could be one."""
    fields = [r"[0-9]+"] * header.index_fields + [r"[-+.0-9][^\s]*"] * header.has_value
    entry = r"(?m)^[ \t]*" + r"[ \t]+".join(fields) + r"[ \t]*$"
    worded = re.match(r"\s*(?!nan\b|inf)[a-z#\x1a]", rest, re.IGNORECASE)
    return bool(worded) and not re.search(entry, rest)


def _diagnosis(line: str, header: _Header) -> str:
    fields, due = line.partition("%")[0].split(), header.index_fields + header.has_value
    if len(fields) != due:
        cause = "the line is truncated" if len(fields) < due else "the banner may be wrong"
        return f"an entry has {due} fields here, not {len(fields)}; {cause}"
    for field in fields[: header.index_fields]:
        if not re.fullmatch(r"\+?[0-9]+", field):
            negative = _WHOLE.fullmatch(field)
            return f"index {field[:40]} is {'out of range' if negative else 'not a whole number'}"
    if re.fullmatch(r"[-+]?(nan|inf|infinity)", fields[-1], re.IGNORECASE):
        return "the value is not finite"
    if "," in fields[-1]:
        return "the value has a comma; write numbers with a decimal point and no grouping"
    return "not a number, or a truncated one"


def _first_index(header: _Header, places: NDArray[np.int32], blocks: list[Scanned]) -> int:
    """1, as specified, or 0 where the indexes run from 0 to exactly one short of the size."""
    if places.all():
        return 1
    spans = [places.ravel()] if header.mirror else places
    sized = zip(spans, header.shape, strict=False)
    if all(span.min() == 0 and span.max() == size - 1 for span, size in sized):
        warnings.warn("indexes were read as counting from 0", stacklevel=2)
        return 0
    line = np.concatenate([block.lines for block in blocks])[places.all(axis=0).argmin()]
    raise ValueError(f"line {line}: index 0 is out of range, as indexes count from 1")


def _array_places(header: _Header, count: int) -> tuple[NDArray, NDArray]:
    """Arrays go column by column, and a symmetric one lists its lower triangle."""
    height, width = header.shape
    if count == height * width:
        columns, rows = np.divmod(np.arange(count, dtype=np.int32), max(height, 1))
    else:
        columns, rows = np.triu_indices(height, int(header.mirror < 0))
    return rows, columns
