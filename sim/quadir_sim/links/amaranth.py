"""A link to Amaranth's own simulator: slow, but it needs nothing beyond pip."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
from amaranth import Cat, ClockDomain, Module
from amaranth.sim import Simulator, SimulatorContext

from quadir_hw.kernel import KernelParams
from quadir_hw.link import Reply, Request
from quadir_sim.design import Design
from quadir_sim.links.base import UNLIMITED, SimulatedLink
from quadir_sim.links.rules import GAP, STALL, Referee

HALF_PERIOD = 5e-9


class AmaranthLink(SimulatedLink):
    def _start(self, design: KernelParams | Design, waves: Path | None) -> None:
        if isinstance(design, Design):
            raise ValueError("the amaranth simulator cannot run Verilog; use cocotb or verilator")
        self._referee = Referee(self._pattern, self._patience)
        self._ports = _Ports(design, self._referee)
        if waves:
            self._resources.enter_context(self._ports.simulator.write_vcd(str(waves)))

    def _send(self, request: Request, clocks: int) -> list[Reply]:
        beats = len(request.data) // self.port_bytes
        self._referee.expect(beats, request.reply_limit // self.port_bytes)
        self._ports.unsent = request.data.data
        if clocks == UNLIMITED:
            self._ports.clock_while(lambda: len(self._ports.unsent) > 0)
        else:
            self._ports.clock_for(clocks)
        return self._replies()

    def _drain(self, quiet_clocks: int) -> list[Reply]:
        self._ports.clock_while(lambda: self._referee.busy)
        self._ports.clock_for(quiet_clocks)
        return self._replies()

    def _reset(self) -> None:
        self._ports.reset()

    def _replies(self) -> list[Reply]:
        stamps, packets = self._referee.stamps, self._ports.packets
        return [
            Reply(np.frombuffer(packets.popleft(), np.uint8), *stamps.popleft())
            for _ in range(len(stamps))
        ]


class _Ports:
    """Drives a kernel's two streams, one clock at a time."""

    def __init__(self, params: KernelParams, referee: Referee) -> None:
        self._referee = referee
        self._port_bytes = params.port_bits // 8
        self._resetting = False
        self._forget()
        top = Module()
        top.domains.sync = self._domain = ClockDomain()
        top.submodules.kernel = self._kernel = params.gateware()
        self.simulator = Simulator(top)
        self.simulator.add_testbench(self._drive)

    def clock_while(self, condition: Callable[[], bool]) -> None:
        while condition():
            self.simulator.advance()

    def clock_for(self, clocks: int) -> None:
        end = self._referee.cycle + clocks
        self.clock_while(lambda: self._referee.cycle < end)

    def reset(self) -> None:
        self._forget()
        self._resetting = True
        self.clock_for(1)
        self._resetting = False

    def _forget(self) -> None:
        self.unsent = memoryview(b"")
        self.packets: deque[bytearray] = deque()
        self._packet = bytearray()
        self._offered = False
        self._referee.reset()

    async def _drive(self, context: SimulatorContext) -> None:
        i, o, domain = self._kernel.i, self._kernel.o, self._domain
        referee, size = self._referee, self._port_bytes
        inputs = Cat(domain.clk, domain.rst, o.ready, i.valid, i.payload.last, i.payload.data)
        while True:
            self._offered |= len(self.unsent) > 0 and not referee.pauses(GAP)
            ready, last = not referee.pauses(STALL), len(self.unsent) == size
            flags = self._resetting << 1 | ready << 2 | self._offered << 3 | last << 4
            context.set(inputs, flags | int.from_bytes(self.unsent[:size], "little") << 5)
            await context.delay(HALF_PERIOD)

            taken = self._offered and bool(context.get(i.ready))
            output = None
            if not self._resetting and context.get(o.valid):
                output = context.get(o.payload.data), bool(context.get(o.payload.last))
            referee.observe(taken, last, output)
            if taken:
                self.unsent, self._offered = self.unsent[size:], False
            if output and ready:
                self._packet += output[0].to_bytes(size, "little")
                if output[1]:
                    self.packets.append(self._packet)
                    self._packet = bytearray()
            context.set(domain.clk, 1)
            await context.delay(HALF_PERIOD)
