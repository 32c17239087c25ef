"""A tiny kernel for testing links: each output beat is the XOR of all input beats since reset."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring

from quadir_hw.kernel import KernelParams
from quadir_hw.link import Request

# A beat whose first word is one of these makes the kernel misbehave.
JAM, BABBLE, WOBBLE, WITHDRAW = range(0xBAD00000, 0xBAD00004)


class Loopback(wiring.Component):
    def __init__(self, bits):
        beats = stream.Signature(data.StructLayout({"data": bits, "last": 1}))
        super().__init__({"i": wiring.In(beats), "o": wiring.Out(beats)})

    def elaborate(self, platform):
        m = Module()
        i, o, word = self.i, self.o, Signal(32)
        m.d.comb += i.ready.eq((~o.valid | o.ready) & (word != JAM))
        with m.If(i.ready):
            m.d.sync += o.valid.eq(i.valid | (word == BABBLE))
            with m.If(i.valid):
                m.d.sync += word.eq(i.payload.data), o.payload.last.eq(i.payload.last)
                m.d.sync += o.payload.data.eq(o.payload.data ^ i.payload.data)
        with m.Elif(word == WOBBLE):
            m.d.sync += o.payload.data[-1].eq(~o.payload.data[-1])
        with m.Elif((word == WITHDRAW) | o.ready):
            m.d.sync += o.valid.eq(0)
        return m


@dataclass(frozen=True, kw_only=True)
class LoopbackParams(KernelParams):
    kernel: ClassVar[str] = "loopback"
    latency: ClassVar[int] = 1

    def gateware(self):
        return Loopback(self.port_bits)

    def identity(self):
        return (self.port_bits,)


def random_requests(seed, blocks):
    rng = np.random.default_rng(seed)
    return [Request(rng.integers(0, 256, 64 * n, np.uint8), 64 * n) for n in blocks]


def expected_replies(requests, port_bits):
    beats = np.concatenate([request.data for request in requests]).reshape(-1, port_bits // 8)
    ends = np.cumsum([request.data.size for request in requests])
    return np.split(np.bitwise_xor.accumulate(beats).ravel(), ends[:-1])


def spell(word, blocks=1):
    return Request(np.full(16 * blocks, word, "<u4").view(np.uint8), 64 * blocks)
