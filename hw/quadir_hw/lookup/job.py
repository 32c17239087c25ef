"""What the integer jobs of both dense kernels have in common: tables, and codes to look up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

WINDOW_WIDTHS = (4, 8)


def signed_bits(values: NDArray[np.signedinteger]) -> int:
    """The least two's-complement width that holds every value."""
    return max(int(values.max()), -int(values.min()) - 1, 0).bit_length() + 1


def require_array(name: str, array: NDArray, dtype: type, axes: tuple[str, ...]) -> None:
    if array.dtype != dtype or array.ndim != len(axes):
        raise ValueError(
            f"{name} must be {np.dtype(dtype)} of shape ({', '.join(axes)}), "
            f"got {array.dtype} of shape {array.shape}"
        )


@dataclass(frozen=True, eq=False)
class LookupJob:
    """For each row and vector `v`, the sum over windows `w` of `tables[v, w, window w of row]`.

    With 4-bit windows, the low half of a byte is the earlier window. `codes` may be a memory map.
    """

    tables: NDArray[np.int32]
    codes: NDArray[np.uint8]

    def __post_init__(self) -> None:
        require_array("tables", self.tables, np.int32, ("vectors", "windows", "levels"))
        require_array("codes", self.codes, np.uint8, ("rows", "row_bytes"))
        if not self.tables.size or self.tables.shape[2] not in [1 << w for w in WINDOW_WIDTHS]:
            raise ValueError(
                "tables need at least one vector and one window, and 16 or 256 levels, "
                f"got shape {self.tables.shape}"
            )
        if self.windows * self.window_bits != self.row_bytes * 8:
            raise ValueError(
                f"the tables are for rows of {self.windows * self.window_bits} bits, "
                f"but the codes have {self.row_bytes * 8}"
            )

    @property
    def rows(self) -> int:
        return self.codes.shape[0]

    @property
    def row_bytes(self) -> int:
        return self.codes.shape[1]

    @property
    def windows(self) -> int:
        return self.tables.shape[1]

    @property
    def window_bits(self) -> int:
        return self.tables.shape[2].bit_length() - 1
