"""The words of a product request, as the packer writes them and the gateware reads them.

The body of a request is a run of segments: a control word, then the data words that it counts.
A matrix word holds, from bit 0: its slot count less one, its gap width, and its slots. A slot
holds, from bit 0: a row mark, a column gap, and a value or a table index.
"""

from enum import IntEnum
from typing import NamedTuple

ENTRY_BITS = 32  # of a matrix value, and of an entry of x
SUM_BITS = 64
STEP_BITS = 16  # of a step from one diagonal to the next, and the widest column gap
GAP_WIDTH_BITS = 5
COO_ROW_BITS = 8
WIDEST_SLOT = COO_ROW_BITS + STEP_BITS + ENTRY_BITS

# CSR marks the last slot of each row and COO gives the low bits of every slot's row.
MARK_BITS = {"csr": 1, "coo": COO_ROW_BITS, "dia": 0, "ell": 0}


class Operation(IntEnum):
    """What the data words of a segment hold."""

    SKIP = 0
    VECTOR = 1
    TABLE = 2
    DIAGONALS = 3
    CSR = 4
    COO = 5
    DIA = 6
    ELL = 7


class Field(NamedTuple):
    """Where a field lies in a word."""

    offset: int
    bits: int


CONTROL_FIELDS = {
    "operation": Field(0, 3),
    "tabled": Field(3, 1),  # values are indexes into the table
    "words": Field(4, 28),
    "last_slot": Field(32, STEP_BITS),  # slots per row less one, for DIA and ELL
    "column": Field(48, STEP_BITS),  # the column from which the first gap counts
}


def control_word(**fields: int) -> int:
    """The low 64 bits of a control word. The unit ignores any others."""
    return sum(value << CONTROL_FIELDS[name].offset for name, value in fields.items())
