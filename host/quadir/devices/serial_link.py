"""Packets over a board's UART, in the frames of `quadir_hw.shells.uart.protocol`."""

import random
import time
from collections.abc import Iterable, Iterator

import numpy as np
import serial
from numpy.typing import NDArray

from quadir_hw.link import Link, LinkError, Reply, Request
from quadir_hw.packet import BLOCK_BYTES
from quadir_hw.shells.uart import protocol
from quadir_hw.shells.uart.protocol import Action, Answer, State

ATTEMPTS = 12
SILENT_ATTEMPTS = 4
# A working kernel moves some byte within this many clocks, however few multipliers it has.
STUCK_CLOCKS = 2**24

_BITS_PER_BYTE = 10
_LONGEST_ANSWER = 2 * (protocol.ANSWER.size + protocol.ANSWER_BYTES + protocol.CHECK_BYTES) + 2
_SEND_BYTES = 2048  # what the narrowest design holds
_READ_SECONDS = 0.05


class SerialLink(Link):
    """Opening it resets the kernel, whatever an earlier host left half done.

    `timeout` is the seconds to wait for an answer, beyond the time that the bytes take. `retries`
    counts the orders that were sent again. While `repeats` is above 0, each request that fits the
    board's memory is then replayed that often, and its reply carries the clocks that one took.
    """

    def __init__(self, port: str, baud: int = protocol.DEFAULT_BAUD, timeout: float = 0.5) -> None:
        if not (baud > 0 and 0 < timeout < np.inf):
            raise ValueError(f"baud and timeout must be above 0, got {baud} and {timeout}")
        self._name, self._baud, self._timeout = port, baud, timeout
        self.retries = self.repeats = self.clock_hz = self._clock = 0
        # A new host must not take an answer meant for the last one as its own.
        self._sequence = random.SystemRandom().getrandbits(16)
        self._unread = b""
        try:
            self._port = serial.Serial(port, baud, timeout=_READ_SECONDS, exclusive=True)
        except (OSError, OverflowError) as error:
            raise LinkError(f"cannot open the serial port {port}: {error}") from error
        try:
            self._port.write_timeout = timeout + self._seconds(2 * protocol.MEMORY_BEATS * 64)
            greeting = self._order(Action.RESET)
        except BaseException:
            self.close()
            raise
        self.clock_hz, self._port_bytes = greeting.clock_hz, greeting.port_bytes
        self.memory_bytes = protocol.MEMORY_BEATS * greeting.port_bytes
        self._in_request = False

    def exchange(self, requests: Iterable[Request]) -> Iterator[Reply]:
        for request in requests:
            if not request.data.size or request.data.size % BLOCK_BYTES:
                raise ValueError(
                    f"a request must be whole {BLOCK_BYTES}-byte blocks, got {request.data.size}"
                )
            if self._in_request:
                self._order(Action.RESET)
            self._in_request = True
            reply = Reply(self._transfer(request))
            if self.repeats and request.data.size <= self.memory_bytes:
                reply = self._replay(request, reply)
            self._in_request = False
            yield reply

    def close(self) -> None:
        self._port.close()

    def _transfer(self, request: Request) -> NDArray[np.uint8]:
        """Send more whenever the board has room, and otherwise collect what it holds."""
        unsent, reply = request.data, bytearray()
        answer, moved = None, time.monotonic()
        while answer is None or not answer.state & State.LAST:
            if unsent.size and not (answer and answer.state & State.BUSY):
                part, unsent = unsent[:_SEND_BYTES], unsent[_SEND_BYTES:]
                answer = self._order(Action.SEND if unsent.size else Action.SEND_LAST, part)
                moved = time.monotonic()
            else:
                answer = self._poll(moved)
            if answer.data:
                moved = time.monotonic()
            reply += answer.data
            if len(reply) > request.reply_limit:
                raise LinkError(f"the reply is longer than its limit, {request.reply_limit} bytes")
        return np.frombuffer(reply, np.uint8)

    def _replay(self, request: Request, reply: Reply) -> Reply:
        answer = self._order(Action.REPLAY, request.data, self.repeats)
        digest, moved = None, 0.0
        while answer.state & State.BUSY:
            if answer.digest != digest:
                digest, moved = answer.digest, time.monotonic()
            answer = self._poll(moved)
        if answer.digest != protocol.replay_digest(reply.data, self._port_bytes, self.repeats):
            raise LinkError("at full speed the kernel gave other results; it may be missing timing")
        first, self._clock = self._clock, self._clock + answer.cycles // self.repeats
        return Reply(reply.data, first, self._clock - 1)

    def _poll(self, moved: float) -> Answer:
        if (
            time.monotonic() - moved
            > SILENT_ATTEMPTS * self._timeout + STUCK_CLOCKS / self.clock_hz
        ):
            raise LinkError(f"the kernel on {self._name} has stopped; load the board again")
        return self._order(Action.POLL)

    def _order(self, action: Action, beats: NDArray | None = None, repeats: int = 1) -> Answer:
        self._sequence = (self._sequence + 1) % 2**16
        count, body = (
            (0, b"") if beats is None else (beats.size // self._port_bytes, beats.tobytes())
        )
        frame = protocol.frame(protocol.ORDER.pack(self._sequence, action, count, repeats) + body)
        silences = 0
        for _ in range(ATTEMPTS):
            try:
                self._port.write(frame)
                answer = self._await(self._seconds(len(frame) + _LONGEST_ANSWER) + self._timeout)
            except TimeoutError:
                answer, silences = None, silences + 1
            except OSError as error:
                raise LinkError(f"lost the board on {self._name}: {error}") from error
            if answer:
                return answer
            if silences == SILENT_ATTEMPTS:
                raise LinkError(
                    f"no answer from {self._name}; check that the board is plugged in and holds a "
                    f"design built for {self._baud} baud"
                )
            self.retries += 1
        raise LinkError(
            f"{ATTEMPTS} frames in a row on {self._name} were damaged; check the cable, and that "
            f"the design was built for {self._baud} baud"
        )

    def _await(self, seconds: float) -> Answer | None:
        """The answer to the latest order, or `None` as soon as a frame is known to be damaged."""
        deadline = time.monotonic() + seconds
        while True:
            *lines, self._unread = self._unread.split(bytes([protocol.END]))
            answers = [protocol.read_answer(line) for line in lines if line]
            for answer in filter(None, answers):
                if self._is_current(answer):
                    return answer
            if any(answer is None or answer.state & State.DAMAGED for answer in answers):
                return None
            if time.monotonic() > deadline:
                raise TimeoutError
            self._unread = self._unread[-_LONGEST_ANSWER:]
            self._unread += self._port.read(max(1, self._port.in_waiting))

    def _is_current(self, answer: Answer) -> bool:
        if answer.version != protocol.VERSION:
            raise LinkError(
                f"the board uses serial format {answer.version} and this host uses "
                f"{protocol.VERSION}; build the design again"
            )
        if answer.state & State.DAMAGED:
            return False
        if not answer.state & State.CONNECTED and self.clock_hz:
            raise LinkError(f"the board on {self._name} was reset during the job")
        return answer.sequence == self._sequence and bool(answer.state & State.CONNECTED)

    def _seconds(self, size: int) -> float:
        return size * _BITS_PER_BYTE / self._baud
