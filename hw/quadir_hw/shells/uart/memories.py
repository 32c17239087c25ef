"""The two memories between the line and the kernel, and the meter for replays."""

from functools import reduce
from operator import xor

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from quadir_hw.gearbox import Splitter
from quadir_hw.packet import WORD_BITS, WORD_BYTES
from quadir_hw.pipeline import delayed, split
from quadir_hw.shells.uart.protocol import ANSWER_BYTES, MEMORY_BEATS
from quadir_hw.stream import beat, ram

COUNT_BITS = 16


class RequestMemory(wiring.Component):
    """Is filled a byte at a time after `rewind`, and played at a full beat on every clock.

    `start` plays the first `beats` beats `repeats` times, with `last` on each final one if `ends`.
    Bytes that do not fit are dropped. `busy` is high until the last beat has been taken.
    """

    def __init__(self, port_bits: int) -> None:
        self._port_bits = port_bits
        super().__init__(
            {
                **dict.fromkeys(["rewind", "start", "ends"], In(1)),
                "beats": In(range(MEMORY_BEATS + 1)),
                "repeats": In(COUNT_BITS),
                "i": In(stream.Signature(8, always_ready=True)),
                "o": Out(stream.Signature(beat(port_bits))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._port_bits // WORD_BITS
        word = Signal(WORD_BITS, reset_less=True)
        filled = Signal(exact_log2(MEMORY_BEATS * lanes * WORD_BYTES) + 1)
        with m.If(self.rewind):
            m.d.sync += filled.eq(0)
        with m.Elif(self.i.valid & ~filled[-1]):
            m.d.sync += [word.eq(Cat(word[8:], self.i.payload)), filled.eq(filled + 1)]
        # A word is written as each of its bytes arrives, and is right after the last of them.
        place = delayed(m, filled[exact_log2(WORD_BYTES) : -1], name="place")
        writing = delayed(m, self.i.valid & ~filled[-1], name="writing", reset=True)

        line = Signal(range(MEMORY_BEATS))
        final_line = Signal.like(line)
        unplayed = Signal(COUNT_BITS)
        playing, ends = Signal(), Signal()
        advance = ~self.o.valid | self.o.ready
        with m.If(advance):
            wraps = line == final_line
            m.d.sync += [self.o.valid.eq(playing), self.o.payload.last.eq(wraps & ends)]
            with m.If(playing & wraps):
                m.d.sync += [line.eq(0), unplayed.eq(unplayed - 1), playing.eq(unplayed != 1)]
            with m.Elif(playing):
                m.d.sync += line.eq(line + 1)
        with m.If(self.start):
            m.d.sync += [
                final_line.eq(self.beats - 1),
                unplayed.eq(self.repeats),
                ends.eq(self.ends),
                playing.eq(1),
            ]
        m.d.comb += self.busy.eq(playing | self.o.valid)

        for lane, data in enumerate(split(self.o.payload.data, WORD_BITS)):
            m.submodules[f"lane_{lane}"] = bank = ram(WORD_BITS, MEMORY_BEATS)
            write, read = bank.write_port(), bank.read_port()
            m.d.comb += [
                write.en.eq(writing & (place[: exact_log2(lanes)] == lane)),
                write.addr.eq(place[exact_log2(lanes) :]),
                write.data.eq(word),
                read.en.eq(advance),
                read.addr.eq(line),
                data.eq(read.data),
            ]
        return m


class ReplyMemory(wiring.Component):
    """Takes a byte of the reply on each clock that it is `open`, until it is full or `ended`.

    It keeps its `size` bytes until `clear`, so that they can be sent again. `byte` is the one at
    `address`, a clock later. `moving` is high on each clock that takes one.
    """

    def __init__(self, port_bits: int) -> None:
        self._port_bits = port_bits
        super().__init__(
            {
                **dict.fromkeys(["clear", "open"], In(1)),
                **dict.fromkeys(["moving", "ended"], Out(1)),
                "i": In(stream.Signature(beat(port_bits))),
                "size": Out(range(ANSWER_BYTES + 1)),
                "address": In(range(ANSWER_BYTES)),
                "byte": Out(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.bytes = splitter = Splitter(self._port_bits, 8)
        m.submodules.storage = storage = ram(8, ANSWER_BYTES)
        write, read = storage.write_port(), storage.read_port()
        m.d.comb += [
            splitter.i.payload.eq(self.i.payload.data),
            splitter.i.valid.eq(self.i.valid),
            self.i.ready.eq(splitter.i.ready),
            splitter.o.ready.eq(self.open & ~self.ended & ~self.size[-1]),
            self.moving.eq(splitter.o.valid & splitter.o.ready),
            write.en.eq(delayed(m, self.moving, name="moved")),
            write.addr.eq(delayed(m, self.size, name="place")),
            write.data.eq(delayed(m, splitter.o.payload, name="taken")),
            read.addr.eq(self.address),
            self.byte.eq(read.data),
        ]
        with m.If(self.clear):
            m.d.sync += [self.size.eq(0), self.ended.eq(0)]
        with m.Elif(self.moving):
            last = self.i.ready & self.i.payload.last
            m.d.sync += [self.size.eq(self.size + 1), self.ended.eq(last)]
        return m


class Meter(wiring.Component):
    """After `start`, takes `repeats` replies at full speed, and is `active` until they are in.

    `cycles` counts from the first clock of `offered` to the last beat out, both included.
    `digest` is that of `protocol.replay_digest`.
    """

    def __init__(self, port_bits: int) -> None:
        super().__init__(
            {
                **dict.fromkeys(["start", "offered"], In(1)),
                "repeats": In(COUNT_BITS),
                "i": In(stream.Signature(beat(port_bits), always_ready=True)),
                "active": Out(1),
                **dict.fromkeys(["cycles", "digest"], Out(WORD_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        taking = self.i.valid & self.active
        folded = delayed(m, reduce(xor, split(self.i.payload.data, WORD_BITS)), name="folded")
        with m.If(delayed(m, taking, name="took", reset=True)):
            m.d.sync += self.digest.eq(self.digest + folded)
        counting = Signal()
        unanswered = Signal(COUNT_BITS)
        with m.If(counting):
            m.d.sync += self.cycles.eq(self.cycles + 1)
        with m.If(self.active & self.offered):
            m.d.sync += counting.eq(1)
        with m.If(delayed(m, taking & self.i.payload.last, name="answered", reset=True)):
            m.d.sync += unanswered.eq(unanswered - 1)
            with m.If(unanswered == 1):
                m.d.sync += [self.active.eq(0), counting.eq(0)]
        with m.If(self.start):
            m.d.sync += [self.active.eq(1), unanswered.eq(self.repeats)]
            m.d.sync += [self.cycles.eq(0), self.digest.eq(0)]
        return m
