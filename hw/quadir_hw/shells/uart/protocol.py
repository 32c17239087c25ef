"""The frames on the serial line. docs/boards.md describes them for other hosts.

The host sends an order and the board gives one answer. An order that repeats the previous one's
sequence number is not carried out again, but gets the same answer, so any frame may be retried.
"""

import struct
import zlib
from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

VERSION = 1
DEFAULT_BAUD = 921_600
LEAST_CLOCKS_PER_BIT = 6

MEMORY_BEATS = 512  # the most in one order, and so the longest request that can be replayed
ANSWER_BYTES = 2048  # the most reply bytes in one answer

# Frames are delimited and escaped as in SLIP (RFC 1055), and end with a CRC-32.
END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD
CHECK_BYTES = 4
CHECK_RESIDUE = zlib.crc32(bytes(CHECK_BYTES))  # of any frame, with its own CRC

ORDER = struct.Struct("<HHHH")  # sequence, action, beats, repeats
ANSWER = struct.Struct("<BBHIIII")


class Action(IntEnum):
    RESET = 0  # reset the kernel, and take this sequence number whatever came before
    POLL = 1  # only collect more of the reply
    SEND = 2  # pass the beats to the kernel
    SEND_LAST = 3  # likewise, and end the request
    REPLAY = 4  # pass them as a whole request `repeats` times, counting clocks


class State(IntFlag):
    CONNECTED = 1  # a `RESET` has come since the board started
    DAMAGED = 2  # the order failed its check, and the rest of this answer means nothing
    BUSY = 4  # the kernel has not taken all the beats, or the replay goes on: send no more
    LAST = 8  # this answer's bytes end a reply


class Answer(NamedTuple):
    """`cycles` and `digest` are those of the latest replay, once the board is not busy."""

    version: int
    state: int
    sequence: int
    cycles: int
    digest: int
    clock_hz: int
    port_bytes: int
    data: bytes


def require_baud(clock_hz: float, baud: int) -> None:
    if not 0 < baud <= clock_hz / LEAST_CLOCKS_PER_BIT:
        raise ValueError(
            f"a {clock_hz / 1e6:g} MHz clock allows from 1 to "
            f"{int(clock_hz / LEAST_CLOCKS_PER_BIT):,} baud, got {baud:,}"
        )


def frame(content: bytes) -> bytes:
    """`content` as it goes on the line. The first `END` closes anything left half sent."""
    checked = content + zlib.crc32(content).to_bytes(CHECK_BYTES, "little")
    for plain, escaped in ((ESCAPE, ESCAPED_ESCAPE), (END, ESCAPED_END)):
        checked = checked.replace(bytes([plain]), bytes([ESCAPE, escaped]))
    return bytes([END]) + checked + bytes([END])


def read_answer(line: bytes) -> Answer | None:
    """The answer in the bytes between two `END`s, or `None` if they are damaged."""
    for plain, escaped in ((END, ESCAPED_END), (ESCAPE, ESCAPED_ESCAPE)):
        line = line.replace(bytes([ESCAPE, escaped]), bytes([plain]))
    if len(line) < ANSWER.size + CHECK_BYTES or zlib.crc32(line) != CHECK_RESIDUE:
        return None
    return Answer._make((*ANSWER.unpack_from(line), line[ANSWER.size : -CHECK_BYTES]))


def replay_digest(reply: NDArray[np.uint8], port_bytes: int, repeats: int) -> int:
    """What a replay gives if every reply is this one: the sum of each beat's XORed words."""
    folded = np.bitwise_xor.reduce(reply.view("<u4").reshape(-1, port_bytes // 4), axis=1)
    return int(folded.sum(dtype=np.uint64)) * repeats % 2**32
