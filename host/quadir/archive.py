"""How codecs, models and labels are stored: an .npz archive of plain arrays with a JSON header.

It holds no pickle.
"""

import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import Any

import numpy as np

from quadir.outputs import atomic_path

_DAMAGE = (zipfile.BadZipFile, EOFError, OSError, RuntimeError, SyntaxError, TokenError)


def write(path: str | os.PathLike[str], header: dict[str, Any], arrays: dict[str, Any]) -> None:
    text = json.dumps(header, default=_plain)
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def _plain(value: Any) -> Any:
    """Arrays and NumPy numbers for JSON. A random generator has been used up, and becomes null."""
    return np.asarray(value).tolist() if hasattr(value, "__array__") else None


@contextmanager
def opened(
    path: str | os.PathLike[str], versions: dict[str, int], kind: str
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and arrays; whatever is wrong with them becomes one kind of error."""
    with open(path, "rb") as file:  # noqa: PTH123
        size = os.fstat(file.fileno()).st_size
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(_read_array(archive, "header.npy", size).tobytes())
                if (header["format"], header["version"]) not in versions.items():
                    known = " or ".join(f"{name} version {n}" for name, n in versions.items())
                    raise ValueError(
                        f"it is {header['format']} version {header['version']}, "
                        f"and this release reads {known}"
                    )
                names = [name.removesuffix(".npy") for name in archive.namelist()]
                yield header, {name: _read_array(archive, f"{name}.npy", size) for name in names}
        except _DAMAGE as error:
            raise ValueError(f"{path} is truncated, damaged or not a {kind} file") from error
        except KeyError as error:
            raise ValueError(f"{path} is not a {kind} file that can be read: {error}") from error
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(f"cannot read the {kind} file {path}: {error}") from error


def _read_array(archive: zipfile.ZipFile, name: str, file_size: int) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > file_size:
            raise ValueError(f"{name} claims shape {shape}, which is more than the file holds")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
