"""How a host launches a kernel on a PCIe card, whichever vendor made it.

One launch moves one packet. It reads `request_bytes` at `request`, writes at most `reply_limit`
bytes at `reply`, and then writes a summary block at `reply + reply_limit`. Addresses and sizes are
multiples of 64.
"""

import struct
from enum import IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir_hw.link import LinkError, Reply
from quadir_hw.packet import BLOCK_BYTES

KERNEL_NAME = "quadir"
MAX_PACKET_BYTES = 2**32 - BLOCK_BYTES


class Argument(NamedTuple):
    """One of the kernel's arguments, and the offset of its register in the Vitis shell."""

    name: str
    offset: int
    is_pointer: bool = False

    @property
    def size(self) -> int:
        return 8 if self.is_pointer else 4


ARGUMENTS = (
    Argument("request", 0x10, is_pointer=True),
    Argument("reply", 0x1C, is_pointer=True),
    Argument("request_bytes", 0x28),
    Argument("reply_limit", 0x30),
    Argument("ticket", 0x38),
)


class Fault(IntFlag):
    READ_ERROR = 1
    WRITE_ERROR = 2
    REPLY_TOO_LONG = 4
    STALLED = 8
    BAD_ARGUMENT = 16


_CAUSES = {
    Fault.READ_ERROR: "card memory refused a read",
    Fault.WRITE_ERROR: "card memory refused a write",
    Fault.REPLY_TOO_LONG: "the reply was longer than its limit",
    Fault.STALLED: "the kernel stopped answering",
    Fault.BAD_ARGUMENT: "an address or size was not a multiple of 64 bytes",
}
_SUMMARY = struct.Struct("<III4xQQ32x")


class Summary(NamedTuple):
    """What a launch did. It repeats the host's `ticket`, so that an old one is never believed.

    The cycles are those of `Reply`, or zero from a shell that cannot count clocks.
    """

    ticket: int
    reply_bytes: int
    faults: int = 0
    first_cycle: int = 0
    last_cycle: int = 0

    def to_bytes(self) -> bytes:
        return _SUMMARY.pack(*self)


def read_reply(written: NDArray[np.uint8], ticket: int) -> Reply:
    """The reply in the `reply_limit + 64` bytes that a launch wrote, unless it went wrong."""
    summary = Summary(*_SUMMARY.unpack(written[-BLOCK_BYTES:].tobytes()))
    if summary.ticket != ticket or summary.reply_bytes > written.size - BLOCK_BYTES:
        raise LinkError("the card finished a launch without writing its summary block")
    if summary.faults:
        causes = [cause for fault, cause in _CAUSES.items() if summary.faults & fault]
        raise LinkError(f"the card reported faults {summary.faults:#x}: {'; '.join(causes)}")
    cycles = (summary.first_cycle, summary.last_cycle) if summary.last_cycle else (None, None)
    return Reply(written[: summary.reply_bytes], *cycles)
