"""Encodes rows into a codes file, in bounded memory, and resumes after an interruption."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from quadir import progress
from quadir.codecs.quality import Energies
from quadir.codes_file import HEADER_BYTES, CodesHeader, checksum, read_header
from quadir.distributed import map_blocks
from quadir.readers.lazy import Rows, row_blocks

if TYPE_CHECKING:
    from quadir.codecs.base import Codec


@dataclass(frozen=True)
class Encoded:
    """`energies.snr_db` is the SNR of all rows. `resumed_rows` were done by an earlier call."""

    energies: Energies
    resumed_rows: int


@dataclass(frozen=True)
class _Checkpoint:
    header: CodesHeader
    rows_crc32: int = 0
    energies: Energies = field(default_factory=Energies)

    def after(self, codes: NDArray[np.uint8], rows_crc32: int, energies: Energies) -> _Checkpoint:
        crc32 = zlib.crc32(codes.data, self.header.crc32)
        header = replace(self.header, rows=self.header.rows + len(codes), crc32=crc32)
        return _Checkpoint(header, _chain(self.rows_crc32, rows_crc32), self.energies + energies)

    @property
    def size(self) -> int:
        return self.header.rows * self.header.row_bytes


def _crc32(rows: NDArray[Any]) -> int:
    return zlib.crc32(np.ascontiguousarray(rows).data)


def _chain(before: int, block_crc32: int) -> int:
    return zlib.crc32(block_crc32.to_bytes(4, "little"), before)


def _encode_block(
    codec: Codec, block: tuple[int, NDArray[Any]]
) -> tuple[NDArray[np.uint8], int, Energies]:
    first_row, rows = block
    with progress.shown(False):
        codes = codec.encode(rows, first_row=first_row)
    return codes, _crc32(rows), codec.energies(rows, codes)


def _resume(path: Path, fresh: CodesHeader, rows: Rows) -> _Checkpoint:
    """The work in an unfinished file, if it is intact and of these very rows and this codec."""
    try:
        header, extra = read_header(path)
        rows_crc32, *energies = extra["resume"]
        saved = _Checkpoint(header, rows_crc32, Energies(*energies))
    except (FileNotFoundError, KeyError, ValueError):
        return _Checkpoint(fresh)
    if replace(header, rows=0, crc32=0) != fresh or checksum(path, saved.size) != header.crc32:
        return _Checkpoint(fresh)
    rows_crc32 = 0
    for first_row, block in row_blocks(rows, rows.shape[1]):
        if first_row >= header.rows:
            break
        rows_crc32 = _chain(rows_crc32, _crc32(block))
    return saved if rows_crc32 == saved.rows_crc32 else _Checkpoint(fresh)


@contextmanager
def _sole_writer(path: Path) -> Iterator[Path]:
    """Yield the path of the unfinished file. It survives an interruption, but not bad input."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.partial")
    lock_path = path.with_name(f".{path.name}.lock")
    try:
        lock = FileLock(lock_path).acquire(blocking=False)
    except Timeout:
        raise RuntimeError(f"another process is encoding to {path}") from None
    with lock:
        try:
            yield unfinished
            unfinished.replace(path)
        except ValueError:
            unfinished.unlink(missing_ok=True)
            raise
        finally:
            lock_path.unlink(missing_ok=True)


def encode_to_file(
    codec: Codec,
    rows: Rows,
    path: str | os.PathLike[str],
    *,
    codec_path: str | os.PathLike[str],
    scheduler: str | None = None,
) -> Encoded:
    """Write the codes of `rows` to `path`, which records that the codec is saved at `codec_path`.

    Work is kept in `PATH.partial` until it is whole; the same call then continues it. Rows that
    miss the codec's `snr_db` by over 1 dB are refused. `scheduler` is a Dask scheduler's address.
    """
    path = Path(path)
    if len(rows) == 0:
        raise ValueError("there are no rows to encode")
    relative = Path(os.path.relpath(Path(codec_path).resolve(), path.resolve().parent)).as_posix()
    fresh = CodesHeader(0, codec.form_.row_bytes, 0, codec.algorithm, codec.fingerprint, relative)
    with _sole_writer(path) as unfinished:
        done = _resume(unfinished, fresh, rows)
        resumed_rows = done.header.rows
        blocks = row_blocks(rows, rows.shape[1], resumed_rows)
        unfinished.touch()
        with unfinished.open("r+b") as stream, progress.bar("Encoding", len(rows), "row") as bar:
            bar.update(resumed_rows)
            stream.truncate(HEADER_BYTES + done.size)
            encoded = map_blocks(partial(_encode_block, codec), blocks, scheduler)
            for codes, rows_crc32, energies in encoded:
                stream.seek(HEADER_BYTES + done.size)
                stream.write(codes.data)
                done = done.after(codes, rows_crc32, energies)
                stream.seek(0)
                stream.write(
                    done.header.to_bytes(resume=[done.rows_crc32, *astuple(done.energies)])
                )
                stream.flush()
                bar.update(len(codes))
            codec.check_target(done.energies)
            stream.seek(0)
            stream.write(done.header.to_bytes())
    return Encoded(done.energies, resumed_rows)
