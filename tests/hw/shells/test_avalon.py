from dataclasses import dataclass

import pytest
from amaranth import Module, Signal

from quadir_hw.shells.avalon import AvalonShell
from tests.hw.shells.harness import Bench
from tests.hw.shells.kernels import KERNELS, exchanges
from tests.sim.loopback import Loopback, LoopbackParams

BENCH = "tests.hw.shells.avalon_bench"


class Sleepy(Loopback):
    """A loopback that takes nothing for its first 2,048 clocks."""

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = inner = Loopback(len(self.i.payload.data))
        clock = Signal(12)
        awake = clock[-1]
        m.d.sync += clock.eq(clock + ~awake)
        m.d.comb += [
            inner.i.payload.eq(self.i.payload),
            inner.i.valid.eq(self.i.valid & awake),
            self.i.ready.eq(inner.i.ready & awake),
            self.o.payload.eq(inner.o.payload),
            self.o.valid.eq(inner.o.valid),
            inner.o.ready.eq(self.o.ready),
        ]
        return m


@dataclass(frozen=True, kw_only=True)
class SleepyParams(LoopbackParams):
    def gateware(self):
        return Sleepy(self.port_bits)


@pytest.mark.parametrize(
    ("params", "test"),
    [
        (LoopbackParams(port_bits=512), "takes_a_beat_on_every_clock"),
        (LoopbackParams(port_bits=32), "clear_revives_a_jammed_kernel"),
        (SleepyParams(port_bits=64), "loses_nothing_when_the_flag_is_read_late"),
    ],
)
def test_calls(params, test, tmp_path):
    Bench(AvalonShell(params), BENCH, tmp_path).run(test)


@pytest.mark.parametrize("params", KERNELS.values(), ids=KERNELS)
def test_every_kernel_matches_its_golden_model(params, tmp_path):
    bench = Bench(AvalonShell(params), BENCH, tmp_path)
    bench.run("plays_packets_with_stalls", exchanges=exchanges(params))
