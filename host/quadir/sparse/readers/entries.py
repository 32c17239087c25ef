"""What the file formats share: believable sizes, and one triangle made into a whole matrix."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from quadir.sparse.matrix import MAX_UNUSED_COLUMNS, check_size

# Past this many rows or columns, a file must hold an entry for every hundred of them.
_FREE_DIMENSION = 1 << 24


def check_claim(rows: int, columns: int, entries: int, *, with_x: bool = False) -> None:
    """Refuse a header that would have a small file fill memory. Columns do so only through x."""
    check_size(rows, columns, entries, MAX_UNUSED_COLUMNS)
    if max(rows, columns * with_x) > max(_FREE_DIMENSION, 100 * entries):
        raise ValueError(
            f"claims {rows} x {columns} with {entries} entries; past {_FREE_DIMENSION} rows or "
            "columns, a file must have an entry for every hundred"
        )


def assemble(
    shape: tuple[int, int], rows: NDArray, columns: NDArray, values: NDArray, mirror: int
) -> sparse.csr_array:
    """Sum duplicates. `mirror` is 1 for a symmetric matrix, -1 for a skew one, and otherwise 0."""
    if not mirror:
        return sparse.csr_array((values, (rows, columns)), shape=shape)
    kind = "symmetric" if mirror > 0 else "skew-symmetric"
    if shape[0] != shape[1]:
        raise ValueError(f"is declared {kind}, but has {shape[0]} rows and {shape[1]} columns")
    if mirror < 0 and (bad := np.flatnonzero((rows == columns) & (values != 0))).size:
        message = (
            f"a {kind} file lists a nonzero diagonal in row {rows[bad[0]] + 1}, which was kept"
        )
        warnings.warn(message, stacklevel=2)
    if (rows > columns).any() and (rows < columns).any():
        kept = ~_repeats_lower(shape[0], rows, columns, values, mirror, kind)
        rows, columns, values = rows[kept], columns[kept], values[kept]
    off = rows != columns
    places = np.r_[rows, columns[off]], np.r_[columns, rows[off]]
    return sparse.csr_array((np.r_[values, mirror * values[off]], places), shape=shape)


def _repeats_lower(
    size: int, rows: NDArray, columns: NDArray, values: NDArray, mirror: int, kind: str
) -> NDArray[np.bool_]:
    """Which entries above the diagonal are also listed below it. The two must agree."""
    above = rows < columns
    pairs = np.maximum(rows, columns).astype(np.int64) * size + np.minimum(rows, columns)
    pairs, pair = np.unique(pairs, return_inverse=True)
    uppers = np.bincount(pair, above)
    twice = (uppers > 0) & (uppers < np.bincount(pair))
    upper, lower = np.bincount(pair, values * above), np.bincount(pair, values * ~above)
    # A program that writes both triangles may have rounded each on its own.
    clashes = twice & ~np.isclose(mirror * upper, lower, rtol=1e-14, atol=0)
    if clashes.any():
        first = clashes.argmax()
        row, column = np.add(divmod(pairs[first], size), 1)
        raise ValueError(
            f"is declared {kind}, but ({row}, {column}) is {lower[first]} and ({column}, {row}) "
            f"is {upper[first]}; declare it general if it lists the whole matrix"
        )
    return above & twice[pair]
