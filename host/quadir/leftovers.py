"""Removes what a command wrote into a folder last time, if it does not write it again.

Another kernel's results, or another board's script, would pass for part of the new output.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128

VERSION = 1


def record_files(scratch: Path, target: Path, command: str, inputs: Iterable[Path]) -> list[Path]:
    """List the files of `scratch` in it. Return the last run's others, unless since changed."""
    record = f".quadir-{command}.json"
    files = (file for file in sorted(scratch.rglob("*")) if file.is_file())
    digests = {file.relative_to(scratch).as_posix(): _digest(file) for file in files}
    spared, leftovers = {path.resolve() for path in inputs}, []
    for name, digest in _read(target / record).items():
        file = target / name
        inside = file.resolve().is_relative_to(target.resolve())
        if name not in digests and inside and file.is_file() and _digest(file) == digest:
            if file.resolve() in spared:
                digests[name] = digest
            else:
                leftovers.append(file)
    (scratch / record).write_text(json.dumps({"version": VERSION, "files": digests}), "utf-8")
    return leftovers


def _read(record: Path) -> dict[str, str]:
    """Without a record that can be read, nothing is removed."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        stored = json.loads(record.read_bytes())
        if stored["version"] == VERSION:
            return dict(stored["files"])
    return {}


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, xxh3_128).hexdigest()  # type: ignore[arg-type]
