"""The packet format that all kernels share. docs/packets.md describes it for other hosts."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadir_hw.kernel import KernelParams
from quadir_hw.link import LinkError, Reply, Request

FORMAT_VERSION = 1
BLOCK_BYTES = 64
BLOCK_SHIFT = BLOCK_BYTES.bit_length() - 1
WORD_BITS = 32
WORD_BYTES = WORD_BITS // 8
HEADER_ARGUMENTS = 14
MAX_PAYLOAD_BYTES = 2**WORD_BITS - 1
# XRT wants host memory aligned to a page, and Intel's runtime to 64 bytes.
ALIGNMENT = 4096

_MAGIC = b"QDR"
_IDENTITY_WORDS = 11
_HEADER = struct.Struct(f"<II{HEADER_ARGUMENTS}I")
_STATUS = struct.Struct(f"<3sBI12s{_IDENTITY_WORDS}I")
STATUS_ERROR_OFFSET = 4


class Command(IntEnum):
    IDENTIFY = 0
    LOAD = 1
    RUN = 2


class ErrorCode(IntEnum):
    OK = 0
    UNKNOWN_COMMAND = 1
    EARLY_LAST = 2
    LATE_LAST = 3
    WRONG_LENGTH = 4
    NOT_LOADED = 5
    BAD_ARGUMENT = 6
    BAD_PAYLOAD = 7


_CAUSES = {
    ErrorCode.UNKNOWN_COMMAND: "it does not know the command",
    ErrorCode.EARLY_LAST: "the packet was shorter than its header says",
    ErrorCode.LATE_LAST: "the packet was longer than its header says",
    ErrorCode.WRONG_LENGTH: "the payload's length does not suit the command",
    ErrorCode.NOT_LOADED: "it holds no tables",
    ErrorCode.BAD_ARGUMENT: "an argument in the header is out of range",
    ErrorCode.BAD_PAYLOAD: "the payload is malformed",
}


class KernelError(LinkError):
    """The design answered a request with an error code."""

    def __init__(self, code: ErrorCode) -> None:
        super().__init__(f"the kernel refused a request: {_CAUSES[code]} ({code.name})")
        self.code = code

    def __reduce__(self) -> tuple[type, tuple[ErrorCode]]:
        return type(self), (self.code,)


class Status(NamedTuple):
    """The block that ends every reply. It names the design that sent it."""

    error: ErrorCode
    kernel: str
    identity: tuple[int, ...]


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def padded_bytes(size: int) -> int:
    """`size` rounded up to whole blocks."""
    return ceil_div(size, BLOCK_BYTES) * BLOCK_BYTES


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    """Uninitialised memory that a card's runtime can transfer as it lies."""
    memory = np.empty(size + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:size]


def make_request(
    command: int,
    payload: NDArray | None = None,
    *,
    arguments: Sequence[int] = (),
    result_bytes: int = 0,
) -> Request:
    """Frame the bytes of `payload` as a request whose reply holds up to `result_bytes`."""
    size = 0 if payload is None else payload.nbytes
    if size > MAX_PAYLOAD_BYTES:
        raise ValueError(f"a payload holds at most {MAX_PAYLOAD_BYTES} bytes, got {size}")
    data = aligned_bytes(BLOCK_BYTES + padded_bytes(size))
    data[BLOCK_BYTES + size :] = 0
    _HEADER.pack_into(data.data, 0, command, size, *_extended(arguments, HEADER_ARGUMENTS))
    if payload is not None:
        data[BLOCK_BYTES:][:size].view(payload.dtype).reshape(payload.shape)[...] = payload
    return Request(data, padded_bytes(result_bytes) + BLOCK_BYTES)


def status_block(params: KernelParams, error: ErrorCode = ErrorCode.OK) -> bytes:
    identity = _extended(params.identity(), _IDENTITY_WORDS)
    return _STATUS.pack(_MAGIC, FORMAT_VERSION, error, params.kernel.encode(), *identity)


def make_reply(
    params: KernelParams, results: NDArray | None = None, error: ErrorCode = ErrorCode.OK
) -> NDArray[np.uint8]:
    """The reply in which the design would send the bytes of `results`."""
    body = b"" if results is None else results.tobytes()
    packet = body.ljust(padded_bytes(len(body)), b"\0") + status_block(params, error)
    return np.frombuffer(packet, np.uint8)


def read_status(reply: Reply) -> Status:
    """Parse the status block, whether or not it reports an error."""
    if not reply.data.size or reply.data.size % BLOCK_BYTES:
        raise LinkError(f"a reply must be whole {BLOCK_BYTES}-byte blocks, got {reply.data.size}")
    magic, version, error, kernel, *identity = _STATUS.unpack(reply.data[-BLOCK_BYTES:].tobytes())
    if magic == _MAGIC and version != FORMAT_VERSION:
        raise LinkError(
            f"the design uses packet format {version} and this host uses {FORMAT_VERSION}; "
            "generate the design again"
        )
    if magic != _MAGIC or error > max(ErrorCode):
        raise LinkError("the reply does not end with a Quadir status block")
    return Status(ErrorCode(error), kernel.rstrip(b"\0").decode(errors="replace"), tuple(identity))


def read_results(params: KernelParams, reply: Reply, size: int | None = None) -> NDArray[np.uint8]:
    """The result bytes of a good reply from the design `params`; any other reply raises.

    Given the `size` that the results must have, check it and drop the padding.
    """
    status = read_status(reply)
    if status.error:
        raise KernelError(status.error)
    if reply.data[-BLOCK_BYTES:].tobytes() != status_block(params):
        raise LinkError(
            f"the reply came from a {status.kernel} design with parameters {status.identity}, "
            f"not from {params}"
        )
    results = reply.data[:-BLOCK_BYTES]
    if size is not None and results.size != padded_bytes(size):
        raise LinkError(f"expected {padded_bytes(size)} bytes of results, got {results.size}")
    return results[:size]


def _extended(words: Sequence[int], count: int) -> list[int]:
    return [*words, *[0] * (count - len(words))]
