"""Any kernel as a function of an Intel OpenCL RTL library."""

from enum import IntFlag

from amaranth import Cat, ClockDomain, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from quadir_hw.kernel import KernelParams
from quadir_hw.pipeline import delayed, split
from quadir_hw.shells.avalon_calls import ALMOST_FULL_BEATS, QUEUE_BEATS, Offer, Result
from quadir_hw.stream import Buffer


class AvalonShell(wiring.Component):
    """One result for every call, in order, so the caller's loop never waits for the kernel.

    Beats queue for the kernel. After a result with `ALMOST_FULL`, the caller may go on offering
    beats for `FLAG_LAG` calls. It sends bubbles until a result has `LAST`. A call with `CLEAR`
    resets the queue and the kernel, and returns `LAST` with no beat; the next must be a bubble.

    `ivalid` and `oready` are the calls' handshake, and `ovalid` and `iready` the results'.
    `resetn` is synchronous. Latency: 1 clock. Throughput: 1 call per clock.
    """

    LATENCY = 1
    CAPACITY = 2

    def __init__(self, params: KernelParams) -> None:
        self._params = params
        super().__init__(
            {
                **dict.fromkeys(["clock", "resetn", "ivalid", "iready"], In(1)),
                **dict.fromkeys(["ovalid", "oready"], Out(1)),
                "beat": In(params.port_bits),
                "offer": In(8),
                "result": Out(2 * params.port_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = self._params.port_bits
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.clock), sync.rst.eq(delayed(m, ~self.resetn, name="rst"))]
        called, awake, almost_full = self.ivalid & self.oready, Signal(), Signal()
        clear = _bit(self.offer, Offer.CLEAR)
        clearing = delayed(m, called & clear, name="clearing", reset=True)

        queue, kernel = SyncFIFOBuffered(width=bits + 1, depth=QUEUE_BEATS), self._params.gateware()
        m.submodules.queue = ResetInserter(clearing)(queue)
        m.submodules.kernel = ResetInserter(clearing)(kernel)
        m.submodules.results = results = Buffer(bits + len(Result))
        m.d.sync += [awake.eq(1), almost_full.eq(queue.level >= ALMOST_FULL_BEATS)]
        m.d.comb += [
            queue.w_en.eq(called & _bit(self.offer, Offer.BEAT)),
            queue.w_data.eq(Cat(self.beat, _bit(self.offer, Offer.LAST))),
            kernel.i.valid.eq(queue.r_rdy),
            kernel.i.payload.eq(queue.r_data),
            queue.r_en.eq(kernel.i.ready),
            kernel.o.ready.eq(called),
        ]

        given = kernel.o.valid & ~clear & ~clearing
        flags = Cat(given, (given & kernel.o.payload.last) | clear, almost_full)
        sent_flags = Cat(results.o.payload[bits:], Const(0, 32 - len(Result)))
        m.d.comb += [
            self.oready.eq(results.i.ready & awake),
            results.i.valid.eq(self.ivalid & awake),
            results.i.payload.eq(Cat(Mux(given, kernel.o.payload.data, 0), flags)),
            self.ovalid.eq(results.o.valid),
            results.o.ready.eq(self.iready),
            self.result.eq(Cat(Cat(w, sent_flags) for w in split(results.o.payload[:bits], 32))),
        ]
        return m


def _bit(flags: Value, flag: IntFlag) -> Value:
    return flags[flag.bit_length() - 1]
