"""Encodes rows into a codes file, in bounded memory, and resumes after an interruption."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from quadir import progress
from quadir.codecs.checks import CHUNK_VALUES
from quadir.codecs.quality import ALLOWED_MISS_DB, Energies, sketch
from quadir.codecs.storage import load_decoder
from quadir.codes_file import HEADER_BYTES, CodesHeader, checksum, read_header
from quadir.distributed import map_blocks, map_overlapped
from quadir.outputs import prepare_file
from quadir.readers.lazy import Rows, row_blocks, spread
from quadir.readers.missing import CompleteRows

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


class _Block(NamedTuple):
    first_row: int
    rows: NDArray[Any]
    missing: NDArray[np.bool_]

    def crc32(self) -> int:
        return zlib.crc32(np.ascontiguousarray(self.rows).data, zlib.crc32(self.missing.data))


def _chain(before: int, block_crc32: int) -> int:
    return zlib.crc32(block_crc32.to_bytes(4, "little"), before)


def _blocks(rows: Rows, start: int = 0) -> Iterator[_Block]:
    whole, missing = (rows.whole, rows.missing) if isinstance(rows, CompleteRows) else (rows, None)
    for first, block in row_blocks(whole, whole.shape[1], start):
        gaps = np.zeros(len(block), bool) if missing is None else missing[first:][: len(block)]
        yield _Block(first, block, gaps)


def _encode_block(codec: Codec, block: _Block) -> tuple[NDArray[np.uint8], int, Energies]:
    gaps = block.missing
    # A stand-in keeps the other rows' numbers right in any error.
    rows = np.where(gaps[:, None], codec.form_.mean, block.rows) if gaps.any() else block.rows
    with progress.shown(False):
        codes = codec.encode(rows, first_row=block.first_row)
    codes[gaps] = 0
    kept = ~gaps if gaps.any() else slice(None)
    energies = Energies() if gaps.all() else codec.energies(rows[kept], codes[kept])
    return codes, block.crc32(), energies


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
    for block in takewhile(lambda block: block.first_row < header.rows, _blocks(rows)):
        rows_crc32 = _chain(rows_crc32, block.crc32())
    return saved if rows_crc32 == saved.rows_crc32 else _Checkpoint(fresh)


def _drifted_accuracy(codec: Codec, rows: Rows, energies: Energies) -> tuple[int, bytes]:
    """Where rows err more than the codec's held-back rows did, sketches of their own errors."""
    expected = Energies.of(codec.spread_sketch_, codec.error_sketch_, codec.emphasis_)
    allowed = len(rows) * 10 ** (ALLOWED_MISS_DB / 10)
    if energies.error <= allowed * expected.error and (
        energies.row_error <= allowed * expected.row_error
    ):
        return 0, b""
    sample = rows[spread(len(rows), max(256, min(4096, CHUNK_VALUES // rows.shape[1])))]
    parts = codec.decode(codec.encode(sample)) - sample, sample - codec.form_.mean
    sketches = [sketch(part, values=0) for part in parts]
    # A sample can miss the outliers that cause most of the error, but the totals cannot.
    for part, total in zip(sketches, (energies.row_error, energies.row_signal), strict=True):
        part *= np.sqrt(total / len(rows)) / (np.linalg.norm(part) or 1)
    figures = np.r_[energies.snr_db, energies.row_snr_db, np.ravel(sketches)]
    return len(sketches[0]), figures.astype("<f8").tobytes()


@contextmanager
def _sole_writer(path: Path) -> Iterator[Path]:
    """Yield the path of the unfinished file. It survives an interruption, but not bad input."""
    prepare_file(path)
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
    """Write the codes of `rows` to `path`, which records that the codec is at `codec_path`.

    The codec is saved there unless it already is; another codec there is refused.
    Work is kept in `PATH.partial` until it is whole; the same call then continues it. Rows that
    miss the codec's `snr_db` by over 1 dB are refused. `scheduler` is a Dask scheduler's address.
    """
    path = Path(path)
    if len(rows) == 0:
        raise ValueError("there are no rows to encode")
    if hasattr(rows, "columns"):
        from quadir.codecs.base import as_rows

        rows = as_rows(codec, rows, reset=False)
    if not Path(codec_path).exists():
        codec.save(codec_path)
    elif load_decoder(codec_path).fingerprint != codec.fingerprint:
        raise ValueError(
            f"{codec_path} holds another codec; save this one there, or name a new file"
        )
    relative = Path(os.path.relpath(Path(codec_path).resolve(), path.resolve().parent)).as_posix()
    missing = rows.missing if isinstance(rows, CompleteRows) else np.zeros(0, bool)
    fresh = CodesHeader(
        rows=0,
        row_bytes=codec.form_.row_bytes,
        missing_rows=int(missing.sum()),
        sketch_rows=0,
        crc32=0,
        algorithm=codec.algorithm,
        codec_fingerprint=codec.fingerprint,
        codec_path=relative,
    )
    total = len(rows) + fresh.missing_rows
    with _sole_writer(path) as unfinished:
        done = _resume(unfinished, fresh, rows)
        resumed_rows = done.header.rows
        blocks = _blocks(rows, resumed_rows)
        work = partial(_encode_block, codec)
        encoded = map_blocks(work, blocks, scheduler) if scheduler else map_overlapped(work, blocks)
        unfinished.touch()
        bar = progress.bar("Encoding", total, "row")
        with closing(encoded), unfinished.open("r+b") as stream, bar:
            bar.update(resumed_rows)
            stream.truncate(HEADER_BYTES + done.size)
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
            trailer = np.packbits(missing).tobytes() if fresh.missing_rows else b""
            sketch_rows, figures = _drifted_accuracy(codec, rows, done.energies)
            trailer += figures
            stream.seek(HEADER_BYTES + done.size)
            stream.write(trailer)
            stream.seek(0)
            crc32 = zlib.crc32(trailer, done.header.crc32)
            stream.write(replace(done.header, sketch_rows=sketch_rows, crc32=crc32).to_bytes())
    return Encoded(done.energies, resumed_rows)
