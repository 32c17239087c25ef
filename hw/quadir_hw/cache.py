"""Build products in the user's cache, named by what they were made from."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import platformdirs
from filelock import FileLock


def cache_dir() -> Path:
    """The user's cache. Anything in it can be deleted and will be made again."""
    return platformdirs.user_cache_path("quadir")


def cached_folder(kind: str, inputs: Iterable[str], build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills from these inputs, built once however many processes ask."""
    digest = hashlib.sha256()
    for text in inputs:
        digest.update(hashlib.sha256(text.encode(errors="surrogateescape")).digest())
    folder = cache_dir() / kind / digest.hexdigest()[:32]
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            scratch = folder.with_suffix(".partial")
            shutil.rmtree(scratch, ignore_errors=True)  # what a killed build left
            scratch.mkdir()
            try:
                build(scratch)
                scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder
