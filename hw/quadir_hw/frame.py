"""The framing that turns a kernel's core into a design that answers every packet."""

from collections.abc import Collection

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.kernel import KernelParams
from quadir_hw.packet import (
    BLOCK_BYTES,
    BLOCK_SHIFT,
    STATUS_ERROR_OFFSET,
    WORD_BITS,
    Command,
    ErrorCode,
    status_block,
)
from quadir_hw.pipeline import count_round, select, split
from quadir_hw.stream import Buffer, beat
from quadir_hw.timing import block_beats


class Core(wiring.Component):
    """The part of a kernel that does one request's work. A `Frame` holds it in reset otherwise.

    So every request starts from the reset state, and only memories and `reset_less` registers
    outlast one. The frame may end a request at any clock, if its packet is malformed.

    start: high on the first clock out of reset, on which no beat is offered.
    load: whether the command is `LOAD`, and not `RUN`.
    payload_bytes, arguments: from the header. These and `load` hold from before `start`.
    i: the payload, with the zeros that pad it to whole blocks. What the core leaves is dropped.
    ended: high once no further beat will be offered on `i`.
    o: the results, of any length, at any time. The frame pads them and adds the status block.
    done: ends the request. Raise it after the last result has been taken.
    error: an `ErrorCode`. Any but `OK` ends the request at once.
    """

    def __init__(self, port_bits: int, *, arguments: int = 0) -> None:
        super().__init__(
            {
                "start": In(1),
                "load": In(1),
                "payload_bytes": In(WORD_BITS),
                "arguments": In(WORD_BITS).array(arguments),
                "i": In(stream.Signature(beat(port_bits))),
                "ended": In(1),
                "o": Out(stream.Signature(port_bits)),
                "done": Out(1),
                "error": Out(range(len(ErrorCode))),
            }
        )


class Frame(wiring.Component):
    """Parses headers, checks lengths, runs `core`, and ends each reply with a status block.

    `commands` are those that the core serves; the frame itself answers `IDENTIFY`. If they include
    `LOAD`, then `RUN` is refused unless the latest `LOAD` since reset succeeded. A request is taken
    only once the previous reply has left. No output depends combinationally on an input.
    `quadir_hw.timing` gives the clock counts.
    """

    def __init__(self, params: KernelParams, core: Core, commands: Collection[Command]) -> None:
        self._params, self._core, self._commands = params, core, commands
        self._block_beats = block_beats(params)
        port = stream.Signature(beat(params.port_bits))
        super().__init__({"i": In(port), "o": Out(port)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, port_bits = self._core, self._params.port_bits
        request, reply = self._buffer_ports(m)
        idle = Signal(init=1)
        running = Signal()
        finishing = Signal()
        reporting = Signal()
        reader = _RequestReader(port_bits, len(core.arguments))
        m.submodules.reader = ResetInserter(reporting)(reader)
        m.submodules.core = ResetInserter(idle)(core)
        m.d.comb += [
            request.ready.eq(reader.in_header | (running & core.i.ready) | finishing),
            reader.beat.eq(request.payload),
            reader.valid.eq(request.valid),
            reader.ready.eq(request.ready),
            core.payload_bytes.eq(reader.payload_bytes),
            *[mine.eq(word) for mine, word in zip(core.arguments, reader.arguments, strict=True)],
            core.ended.eq(reader.ended),
            core.i.payload.eq(request.payload),
            core.i.valid.eq(request.valid & running),
            core.o.ready.eq(reply.ready),
        ]

        known = Signal()
        identify = Signal()
        loaded = Signal()
        m.d.sync += [
            known.eq(reader.command.matches(*map(int, self._commands))),
            identify.eq(reader.command == Command.IDENTIFY),
            core.load.eq(reader.command == Command.LOAD),
        ]
        usable = core.load | loaded if Command.LOAD in self._commands else Const(1)

        error = Signal.like(core.error)
        position, final = count_round(m, self._block_beats, reply.valid & reply.ready)
        status = Mux(reporting, select(position, split(self._status(error), port_bits)), 0)
        m.d.comb += [
            reply.payload.data.eq(Mux(running, core.o.payload, status)),
            reply.payload.last.eq(reporting & final),
            reply.valid.eq((running & core.o.valid) | (finishing & (position != 0)) | reporting),
        ]

        m.d.sync += core.start.eq(0)
        with m.If(reader.parsed):
            with m.If(known & usable):
                m.d.sync += [idle.eq(0), core.start.eq(1)]
            with m.Else():
                unserved = Mux(known, ErrorCode.NOT_LOADED, ErrorCode.UNKNOWN_COMMAND)
                surplus = Mux(reader.has_payload, ErrorCode.WRONG_LENGTH, ErrorCode.OK)
                m.d.sync += [error.eq(Mux(identify, surplus, unserved)), finishing.eq(1)]
        with m.If(core.start):
            m.d.sync += running.eq(1)
        with m.If(running):
            m.d.sync += error.eq(core.error)
            with m.If(core.done | core.error.any() | reader.early | reader.late):
                m.d.sync += [idle.eq(1), running.eq(0), finishing.eq(1)]
        with m.If(finishing):
            # A broken packet outranks the core's verdict, which could depend on timing.
            with m.If((reader.early | reader.late) & (known | identify)):
                m.d.sync += error.eq(Mux(reader.late, ErrorCode.LATE_LAST, ErrorCode.EARLY_LAST))
            # Always waiting out the longest padding makes every kernel's cycle model simpler.
            waited = Signal(range(self._block_beats + 1))
            with m.If(~waited[-1]):
                m.d.sync += waited.eq(waited + 1)
            with m.Elif(reader.ended & (position == 0)):
                m.d.sync += [waited.eq(0), finishing.eq(0), reporting.eq(1)]
        with m.If(reporting & core.load):
            m.d.sync += loaded.eq(error == ErrorCode.OK)
        with m.If(reporting & reply.ready & final):
            m.d.sync += reporting.eq(0)
        return m

    def _buffer_ports(self, m: Module) -> tuple[stream.Interface, stream.Interface]:
        m.submodules.requests = requests = Buffer(self.i.payload.shape())
        m.submodules.replies = replies = Buffer(self.o.payload.shape())
        wiring.connect(m, replies.o, wiring.flipped(self.o))
        accepting = Signal(init=1)
        m.d.comb += [
            requests.i.payload.eq(self.i.payload),
            requests.i.valid.eq(self.i.valid & accepting),
            self.i.ready.eq(requests.i.ready & accepting),
        ]
        with m.If(self.i.valid & self.i.ready & self.i.payload.last):
            m.d.sync += accepting.eq(0)
        with m.If(self.o.valid & self.o.ready & self.o.payload.last):
            m.d.sync += accepting.eq(1)
        return requests.o, replies.i

    def _status(self, error: Value) -> Value:
        block = Const(int.from_bytes(status_block(self._params), "little"), BLOCK_BYTES * 8)
        start = STATUS_ERROR_OFFSET * 8
        return Cat(block[:start], error, block[start + len(error) :])


class _RequestReader(wiring.Component):
    """Watches one request go by, keeps its header, and checks `last` against its length.

    `parsed` is high for one clock, the second after the header, and no payload may move until it
    has been. `early` and `late` say that `last` was not where the header put it.
    """

    def __init__(self, port_bits: int, arguments: int) -> None:
        self._port_bits = port_bits
        super().__init__(
            {
                "beat": In(beat(port_bits)),
                "valid": In(1),
                "ready": In(1),
                "in_header": Out(1, init=1),
                "command": Out(WORD_BITS),
                "payload_bytes": Out(WORD_BITS),
                "arguments": Out(WORD_BITS).array(arguments),
                **dict.fromkeys(["parsed", "has_payload", "ended", "early", "late"], Out(1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        moves, last = self.valid & self.ready, self.beat.last
        position, ends_block = count_round(m, BLOCK_BYTES * 8 // self._port_bits, moves)

        fields = Cat(self.command, self.payload_bytes, *self.arguments)
        header = Signal(len(fields), reset_less=True)
        m.d.comb += fields.eq(header)
        for index, piece in enumerate(split(header, self._port_bits)):
            with m.If(self.in_header & self.valid & (position == index)):
                m.d.sync += piece.eq(self.beat.data)

        # One less than the blocks after the current one, so that the sign marks the final block.
        blocks = Signal(signed(WORD_BITS - BLOCK_SHIFT + 1), reset_less=True)
        in_final_block = blocks[-1]
        measuring = Signal()
        m.d.comb += self.has_payload.eq(~in_final_block)
        m.d.sync += [measuring.eq(0), self.parsed.eq(measuring)]
        with m.If(measuring):
            m.d.sync += blocks.eq((self.payload_bytes - 1).shift_right(BLOCK_SHIFT))
        with m.Elif(self.parsed | (moves & ends_block)):
            m.d.sync += blocks.eq(blocks - 1)

        with m.If(moves & last):
            m.d.sync += self.ended.eq(1)
        with m.If(self.in_header):
            with m.If(self.valid & (last | ends_block)):
                m.d.sync += [self.in_header.eq(0), measuring.eq(1), self.early.eq(~ends_block)]
        with m.Elif(self.parsed):
            m.d.sync += [
                self.early.eq(self.early | (self.ended & self.has_payload)),
                self.late.eq(~self.ended & ~self.has_payload),
            ]
        with m.Elif(moves):
            expected = ends_block & in_final_block
            m.d.sync += [
                self.early.eq(last & ~expected),
                self.late.eq(self.late | (expected & ~last)),
            ]
        return m
