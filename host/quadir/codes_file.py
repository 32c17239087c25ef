"""The stored form of codes: a 4,096-byte header, the rows end to end, then a trailer.

The trailer has a bitmap of any missing rows, then the accuracy of rows that their codec fits badly.
"""

import copy
import json
import os
import shutil
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray

from quadir.codecs.decoder import Decoder
from quadir.codecs.storage import load_decoder
from quadir.outputs import atomic_path
from quadir.readers.lazy import BLOCK_BYTES, LazyRows, Stored

MAGIC = b"QUADIR CODES\n"
VERSION = 1
HEADER_BYTES = 4096


@dataclass(frozen=True)
class CodesHeader:
    rows: int
    row_bytes: int
    missing_rows: int
    sketch_rows: int
    crc32: int
    algorithm: str
    codec_fingerprint: str
    codec_path: str  # relative to the codes, so that the pair can be moved together

    def to_bytes(self, **extra: Any) -> bytes:
        text = json.dumps({"version": VERSION, **asdict(self), **extra}).encode()
        if len(MAGIC + text) >= HEADER_BYTES:
            raise ValueError(f"the codec's path is too long to record: {self.codec_path}")
        return (MAGIC + text).ljust(HEADER_BYTES - 1) + b"\n"


def is_codes_file(path: str | os.PathLike[str]) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def read_header(path: Path) -> tuple[CodesHeader, dict[str, Any]]:
    """The header, and any other entries stored with it."""
    if path.is_dir() and (inside := sorted(path.glob("*.codes"))):
        raise ValueError(f"{path} is a folder; name a file of codes, such as {inside[0]}")
    with path.open("rb") as stream:
        raw = stream.read(HEADER_BYTES)
    if not raw.startswith(MAGIC):
        raise ValueError(f"{path} is not a file of Quadir codes; `quadir encode` makes those")
    damaged = ValueError(f"{path} is truncated or damaged: its header cannot be read")
    try:
        entries = json.loads(raw[len(MAGIC) :])
        version = entries.pop("version")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged from None
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}; this Quadir reads {VERSION}")
    if not all(type(entries.get(n)) is kind for n, kind in get_type_hints(CodesHeader).items()):
        raise damaged
    header = CodesHeader(**{field.name: entries.pop(field.name) for field in fields(CodesHeader)})
    return header, entries


def checksum(path: Path, size: int) -> int:
    """CRC-32 of the first `size` bytes of codes."""
    crc = 0
    with path.open("rb") as stream:
        stream.seek(HEADER_BYTES)
        for start in range(0, size, BLOCK_BYTES):
            crc = zlib.crc32(stream.read(min(BLOCK_BYTES, size - start)), crc)
    return crc


def named_by_content(path: Path, fingerprint: str) -> Path:
    return path.with_name(f"{path.stem}-{fingerprint[:8]}.quadir")


def keep_replaced_codec(path: Path, new: Decoder, replaced_codes: Path | None = None) -> None:
    """Before `new` replaces a codec that codes beside it need, copy that to where they look."""
    for codes in set(filter(Path.is_file, path.parent.glob("*.codes"))) - {replaced_codes}:
        with suppress(ValueError, FileNotFoundError):  # no such codec, or no such codes
            needed = read_header(codes)[0].codec_fingerprint
            if new.fingerprint != needed == load_decoder(path).fingerprint:
                with atomic_path(named_by_content(path, needed)) as scratch:
                    shutil.copyfile(path, scratch)


def _find_codec(path: Path, header: CodesHeader) -> Decoder:
    recorded = path.resolve().parent / header.codec_path
    if (kept := named_by_content(recorded, header.codec_fingerprint)).is_file():
        return load_decoder(kept)
    if not recorded.is_file():
        raise ValueError(
            f"{path} was made by the codec {header.codec_path}, which is no longer there; "
            "name its new place with --codec FILE"
        )
    return load_decoder(recorded)


def _as_measured(codec: Decoder, figures: NDArray[np.float64]) -> Decoder:
    if len(figures) == 0:
        return codec
    measured = copy.copy(codec)
    measured.measured_on = "these rows, which err over 1 dB more than its held-back ones"
    measured.snr_db_, measured.row_snr_db_ = map(float, figures[:2])
    measured.error_sketch_, measured.spread_sketch_ = figures[2:].reshape(
        2, -1, codec.form_.columns
    )
    return measured


class StoredCodes(NamedTuple):
    """`as_measured` is the codec with these rows' accuracy, where that is worse than its own."""

    codec: Decoder
    codes: LazyRows
    missing: NDArray[np.bool_] | None
    as_measured: Decoder


def open_codes(path: str | os.PathLike[str], codec: Decoder | None = None) -> StoredCodes:
    """Check a codes file, and give its codec and its rows, unread."""
    path = Path(path)
    header, extra = read_header(path)
    if "resume" in extra:
        raise ValueError(f"{path} is an unfinished encode; run the same command to finish it")
    codec = _find_codec(path, header) if codec is None else codec
    if codec.fingerprint != header.codec_fingerprint:
        raise ValueError(
            f"{path} was made by another codec ({header.algorithm}, "
            f"{header.codec_fingerprint[:12]}, saved then as {header.codec_path}), "
            f"not this one ({codec.algorithm}, {codec.fingerprint[:12]})"
        )
    bitmap_bytes = -(-header.rows // 8) if header.missing_rows else 0
    figure_bytes = 16 * (1 + header.sketch_rows * codec.form_.columns) if header.sketch_rows else 0
    codes_bytes = header.rows * header.row_bytes
    size, stored = codes_bytes + bitmap_bytes + figure_bytes, path.stat().st_size - HEADER_BYTES
    if stored != size or header.row_bytes != codec.form_.row_bytes:
        raise ValueError(
            f"{path} is truncated or damaged: it should hold {size:,} bytes of codes, "
            f"but holds {max(stored, 0):,}"
        )
    if checksum(path, size) != header.crc32:
        raise ValueError(f"{path} is damaged: its codes do not match their checksum")
    shape = (header.rows, header.row_bytes)
    trailer = np.fromfile(path, np.uint8, offset=HEADER_BYTES + codes_bytes)
    bitmap, figures = trailer[:bitmap_bytes], trailer[bitmap_bytes:].copy().view("<f8")
    missing = np.unpackbits(bitmap, count=header.rows).view(bool) if bitmap_bytes else None
    codes = LazyRows([Stored(path, HEADER_BYTES, np.dtype(np.uint8), shape)])
    return StoredCodes(codec, codes, missing, _as_measured(codec, figures))


def read_codes(
    path: str | os.PathLike[str], codec: Decoder | None = None
) -> tuple[Decoder, NDArray[np.uint8]]:
    """The decoding half of the codec that made a codes file, and its codes, mapped from disk.

    The codec is found where the file says, unless given. Any other codec is refused. Missing rows
    are masked, and decode and score as NaN.
    """
    codec, rows, missing, _ = open_codes(path, codec)
    codes = np.memmap(path, np.uint8, "r", HEADER_BYTES, rows.shape)
    if missing is None:
        return codec, codes
    return codec, np.ma.array(codes, mask=np.broadcast_to(missing[:, None], codes.shape))
