"""Atomic output files: a reader sees the old file or the whole new one, never a part."""

import json
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from quadir.leftovers import record_files


def prepare_file(target: Path) -> None:
    """Make the file's folder. Only a plain file may be replaced."""
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "a device or a pipe"
        raise ValueError(f"{target} is {kind}; name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path)
    prepare_file(target)
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(
    path: str | os.PathLike[str], command: str | None = None, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a scratch folder, whose entries move into `path` if the block succeeds.

    They replace all that `command`, if given, wrote there before, but for its `inputs`.
    """
    target = Path(path)
    if target.is_file():
        raise ValueError(f"{target} is a file; name a folder to write to")
    is_new = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=target) as scratch:
            yield Path(scratch)
            with _sole_mover(target):
                leftovers = record_files(Path(scratch), target, command, inputs) if command else []
                _move_files(Path(scratch), target)
                for file in leftovers:
                    file.unlink()
    finally:
        if is_new and not any(target.iterdir()):
            target.rmdir()


@contextmanager
def _sole_mover(target: Path) -> Iterator[None]:
    """So that two commands that end together do not leave a mixture."""
    lock_path = target / ".moving.lock"
    with FileLock(lock_path):
        try:
            yield
        finally:
            lock_path.unlink(missing_ok=True)


def _move_files(scratch: Path, target: Path) -> None:
    for file in sorted(scratch.rglob("*")):
        if file.is_file():
            destination = target / file.relative_to(scratch)
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)


def write_texts(folder: Path, files: Mapping[str, str]) -> None:
    """Fill a scratch folder from a mapping of relative paths to their text."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


def write_json(path: str | os.PathLike[str], document: Any) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def write_rows(
    path: str | os.PathLike[str], shape: tuple[int, ...], blocks: Iterable[NDArray[Any]]
) -> None:
    """Write an array that arrives in blocks of rows, as `.npy`, `.csv` or `.tsv`."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npy", ".csv", ".tsv"):
        raise ValueError(f"{path}: the output's name must end in .npy, .csv or .tsv")
    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        for index, block in enumerate(blocks):
            if suffix != ".npy":
                _write_text(stream, block, "," if suffix == ".csv" else "\t")
                continue
            if index == 0:
                header = {"descr": block.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(stream, header)
            stream.write(np.ascontiguousarray(block).data)


def _write_text(stream: IO[bytes], block: NDArray[Any], separator: str) -> None:
    """Each number in the fewest digits that read back to it."""
    import pyarrow as pa
    from pyarrow import csv

    columns = list(np.ascontiguousarray(block.reshape(len(block), -1).T))
    table = pa.table(columns, names=[""] * len(columns))
    csv.write_csv(table, stream, csv.WriteOptions(include_header=False, delimiter=separator))
