"""Rows that stay on disk until they are asked for."""

import io
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

BLOCK_BYTES = 16 << 20
# Mapped pages count as resident memory, so no more of a file than this is mapped at once.
_MAPPED_BYTES = 64 << 20


class Stored(NamedTuple):
    """An array that lies uncompressed in a file."""

    file: Path | IO[bytes]
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"] = "C"
    columns: list[int] | slice = slice(None)  # those to read

    @property
    def width(self) -> int:
        columns = self.columns
        return len(range(self.shape[1])[columns] if isinstance(columns, slice) else columns)

    def mapped(self, rows: slice | NDArray[np.int64] | None = None) -> NDArray[Any]:
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        whole = np.memmap(self.file, self.dtype, "r", self.offset, self.shape, self.order)
        part = whole if rows is None else whole[rows]
        return part[:, self.columns] if part.ndim == 2 else part

    def transposed(self) -> "Stored":
        return self._replace(shape=self.shape[::-1], order="F" if self.order == "C" else "C")


class _ClosedWhenUnused(io.BufferedRandom):
    def __del__(self) -> None:
        self.close()


class Spill:
    """One nameless scratch file for arrays that had to be parsed or decompressed."""

    @cached_property
    def _file(self) -> IO[bytes]:
        return _ClosedWhenUnused(tempfile.TemporaryFile(buffering=0))

    def store(
        self, blocks: Iterable[NDArray[Any]], dtype: np.dtype[Any], shape: tuple[int, ...]
    ) -> Stored:
        """Store blocks of `dtype` end to end. A first dimension of -1 is worked out."""
        start = end = self._file.seek(0, 2)
        for block in blocks:
            self._file.seek(end)  # mapping this file, to make a block, moves its position
            end += self._file.write(np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
        self._file.flush()
        if shape[:1] == (-1,):
            shape = ((end - start) // (math.prod(shape[1:]) * dtype.itemsize), *shape[1:])
        return Stored(self._file, start, dtype, shape)


class LazyRows:
    """A read-only 2-D array over one or more files. Indexing reads only the rows it names."""

    ndim = 2

    def __init__(self, parts: Sequence[Stored]) -> None:
        self._parts = parts
        self._starts = np.cumsum([0, *(part.shape[0] for part in parts)])
        self.dtype = np.result_type(*{part.dtype for part in parts}).newbyteorder("=")
        self.shape = (int(self._starts[-1]), parts[0].width)
        self.nbytes = self.shape[0] * self.shape[1] * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"LazyRows(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        if isinstance(key, tuple):
            rows = self[key[0]]
            return rows[(..., *key[1:])]
        wanted = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key)
        if wanted.dtype == bool:
            wanted = np.flatnonzero(wanted)
        if wanted.size and not -len(self) <= wanted.min() <= wanted.max() < len(self):
            raise IndexError(f"row index out of range for {len(self)} rows")
        flat = wanted.ravel().astype(np.int64) % max(len(self), 1)
        if (np.diff(flat) > 0).all():
            rows = self._read(flat)
        else:
            distinct, inverse = np.unique(flat, return_inverse=True)
            rows = self._read(distinct)[inverse]
        return rows.reshape(*wanted.shape, self.shape[1])

    def _read(self, ascending: NDArray[np.int64]) -> NDArray[Any]:
        rows = np.empty((len(ascending), self.shape[1]), self.dtype)
        done = 0
        while done < len(ascending):
            index = int(np.searchsorted(self._starts, ascending[done], "right")) - 1
            part, base = self._parts[index], self._starts[index]
            span = max(1, _MAPPED_BYTES // (part.shape[1] * part.dtype.itemsize))
            limit = min(ascending[done] + span, self._starts[index + 1])
            stop = int(np.searchsorted(ascending, limit))
            local = ascending[done:stop] - base
            contiguous = local[-1] - local[0] + 1 == len(local)
            wanted = slice(local[0], local[-1] + 1) if contiguous else local
            rows[done:stop] = part.mapped(wanted)
            done = stop
        return rows


class Rows(Protocol):
    """A 2-D array, in memory or not."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> NDArray[Any]: ...


def row_blocks(rows: Rows, width: int, start: int = 0) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each block with its first row's index, sized so that `width` floats a row stay small."""
    step = max(1, BLOCK_BYTES // (8 * width))
    for first in range(start, len(rows), step):
        yield first, np.asarray(rows[first : first + step])


def spread(rows: int, count: int) -> NDArray[np.int64]:
    """The indexes of up to `count` rows, evenly spaced, since real files are sorted."""
    count = min(count, rows)
    return np.arange(count) * rows // count
