"""What the cocotb link and its bench say to each other: a kind, two numbers and some bytes."""

import struct
from enum import IntEnum
from multiprocessing.connection import Connection

SOCKET_VARIABLE = "QUADIR_BENCH_SOCKET"

_HEADER = struct.Struct("<Bqq")


class Kind(IntEnum):
    START = 0  # patience, port bytes; the pause pattern
    SEND = 1  # reply limit, clocks or 0 for no limit; the request
    DRAIN = 2  # quiet clocks
    RESET = 3
    REPLY = 4  # first cycle, last cycle; the reply
    ALIVE = 5
    DONE = 6


def post(socket: Connection, kind: Kind, a: int = 0, b: int = 0, data: bytes = b"") -> None:
    socket.send_bytes(_HEADER.pack(kind, a, b) + data)


def collect(socket: Connection) -> tuple[Kind, int, int, bytes]:
    message = socket.recv_bytes()
    kind, a, b = _HEADER.unpack_from(message)
    return Kind(kind), a, b, message[_HEADER.size :]
