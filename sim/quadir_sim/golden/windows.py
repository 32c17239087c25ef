"""The table lookup that both dense kernels begin with."""

import numpy as np
from numpy.typing import NDArray

# Lookups per block: few enough that a block's sums stay in the cache between windows.
_BLOCK_LOOKUPS = 1 << 15


def sum_entries(entries: NDArray[np.integer], codes: NDArray[np.uint8]) -> NDArray[np.int64]:
    """`result[n, j] = Σ_w entries[w, window w of row n, j]`.

    `entries` has 256 levels for 8-bit windows, or 16 for 4-bit windows, low nibble first.
    """
    _, levels, width = entries.shape
    entries = np.ascontiguousarray(entries, dtype=np.int64)
    sums = np.zeros((len(codes), width), np.int64)
    block_rows = max(1, _BLOCK_LOOKUPS // width)
    for start in range(0, len(codes), block_rows):
        rows = np.asarray(codes[start : start + block_rows])
        if levels == 16:
            rows = np.stack([rows % 16, rows // 16], axis=-1).reshape(len(rows), -1)
        block = sums[start : start + block_rows]
        for table, window in zip(entries, rows.T, strict=True):
            block += table.take(window, axis=0)
    return sums
