"""Binary rows with no header: raw values, and TEXMEX `.fvecs`, `.ivecs` and `.bvecs`."""

from pathlib import Path

import numpy as np

from quadir.readers.choice import require_numbers
from quadir.readers.lazy import LazyRows, Stored, row_blocks

VECS_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}


def open_raw(path: Path, type_name: str, width: int) -> Stored:
    try:
        dtype = np.dtype(type_name)
    except (TypeError, SyntaxError):
        raise ValueError(f"{type_name!r} is not a type such as float32, int16 or >u2") from None
    require_numbers(dtype)
    if width < 1:
        raise ValueError(f"the width must be at least 1, got {width}")
    size = path.stat().st_size
    rows, spare = divmod(size, width * dtype.itemsize)
    if spare:
        raise ValueError(
            f"its {size:,} bytes are not whole rows of {width:,} {dtype} values; "
            "the file is truncated, or the type or width is another"
        )
    return Stored(path, 0, dtype, (rows, width))


def open_vecs(path: Path) -> Stored:
    """Each row starts with its length, as four bytes."""
    dtype = np.dtype(VECS_TYPES[path.suffix.lower()])
    with path.open("rb") as stream:
        prefix = stream.read(4)
    length, lead = int.from_bytes(prefix, "little", signed=True), 4 // dtype.itemsize
    size = path.stat().st_size
    if length < 1 or size % (4 + length * dtype.itemsize):
        raise ValueError(f"truncated or damaged: {size:,} bytes are not rows of {length:,} values")
    whole = open_raw(path, dtype.str, lead + length)
    prefixes = LazyRows([whole._replace(columns=slice(lead))])
    for first, block in row_blocks(prefixes, lead):
        if (wrong := np.ascontiguousarray(block).view(np.int32).ravel() != length).any():
            raise ValueError(f"row {first + wrong.argmax() + 1} does not have {length:,} values")
    return whole._replace(columns=slice(lead, None))
