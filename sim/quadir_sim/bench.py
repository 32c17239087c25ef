"""The one cocotb bench. It plays the packets that the cocotb link hands it, and knows no kernel."""

import logging
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from quadir_sim.links.messages import SOCKET_VARIABLE, Kind, collect, post
from quadir_sim.links.rules import GAP, STALL, Fault, Referee

HEARTBEAT_SECONDS = 1.0


class Player:
    """cocotbext-axi's source and sink, paused and watched by a referee."""

    def __init__(self, dut: Any, socket: Connection) -> None:
        _, patience, self._port_bytes, pattern = collect(socket)
        if len(dut.s_axis_tdata) != 8 * self._port_bytes:
            raise ValueError(
                f"the design's ports have {len(dut.s_axis_tdata)} bits, not {8 * self._port_bytes}"
            )
        self._dut, self._socket = dut, socket
        self._referee = Referee(pattern, patience)
        self._heard = time.monotonic()
        self._clocks_owed = 0
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        source_bus, sink_bus = (AxiStreamBus.from_prefix(dut, p) for p in ("s_axis", "m_axis"))
        # One lane moves a beat as one integer, several times faster than byte by byte.
        self._source = AxiStreamSource(source_bus, dut.aclk, byte_lanes=1)
        self._sink = AxiStreamSink(sink_bus, dut.aclk, byte_lanes=1)
        Clock(dut.aclk, 10, unit="ns").start(start_high=False)

    async def send(self, request: bytes, reply_limit: int, clocks: int) -> None:
        size = self._port_bytes
        starts = range(0, len(request), size)
        self._referee.expect(len(starts), reply_limit // size)
        self._source.send_nowait([int.from_bytes(request[s : s + size], "little") for s in starts])
        waking, self._clocks_owed = self._clocks_owed, 0
        if clocks:
            await self._clock_for(waking + clocks)
        else:
            await self._clock_while(lambda: not self._source.empty())

    async def drain(self, quiet_clocks: int) -> None:
        await self._clock_while(lambda: self._referee.busy)
        # The last quiet clock is the one that an idle source takes to wake.
        await self._clock_for(self._clocks_owed + quiet_clocks - 1)
        self._clocks_owed = 1

    async def reset(self) -> None:
        await self._clock_for(self._clocks_owed)
        self._clocks_owed = 0
        self._dut.aresetn.value = 0
        for end in (self._source, self._sink):
            end.assert_reset(True)
            end.clear()
        self._referee.reset()
        await self._dut.aclk.rising_edge
        self._referee.observe(False, False, None)
        self._dut.aresetn.value = 1
        self._dut.m_axis_tready.value = not self._referee.pauses(STALL)
        self._pause()
        for end in (self._source, self._sink):
            end.assert_reset(False)

    def _pause(self) -> None:
        # The source acts on its flag at this clock edge, and the sink at the next.
        self._source.pause = self._referee.pauses(GAP)
        self._sink.pause = self._referee.pauses(STALL, ahead=1)

    async def _clock_for(self, clocks: int) -> None:
        end = self._referee.cycle + clocks
        await self._clock_while(lambda: self._referee.cycle < end)

    async def _clock_while(self, condition: Callable[[], bool]) -> None:
        edge = self._dut.aclk.rising_edge
        while condition():
            await edge
            self._referee.observe(*self._sample())
            self._pause()
            self._report()

    def _sample(self) -> tuple[bool, bool, tuple[int, bool] | None]:
        dut = self._dut
        try:
            taken = bool(dut.s_axis_tvalid.value) and bool(dut.s_axis_tready.value)
            output = None
            if dut.m_axis_tvalid.value:
                output = dut.m_axis_tdata.value.to_unsigned(), bool(dut.m_axis_tlast.value)
        except ValueError:
            raise Fault.UNDEFINED.error(self._referee.cycle) from None
        return taken, taken and bool(dut.s_axis_tlast.value), output

    def _report(self) -> None:
        while not self._sink.empty():
            beats = self._sink.recv_nowait(compact=False).tdata
            reply = b"".join(beat.to_bytes(self._port_bytes, "little") for beat in beats)
            post(self._socket, Kind.REPLY, *self._referee.stamps.popleft(), reply)
        if time.monotonic() - self._heard > HEARTBEAT_SECONDS:
            post(self._socket, Kind.ALIVE)
            self._heard = time.monotonic()


@cocotb.test()
async def plays_packets(dut: Any) -> None:
    with Connection(int(os.environ[SOCKET_VARIABLE])) as socket:
        player = Player(dut, socket)
        while True:
            post(socket, Kind.DONE)
            try:
                kind, a, b, data = collect(socket)  # simulated time stands still meanwhile
            except EOFError:
                return
            if kind is Kind.SEND:
                await player.send(data, reply_limit=a, clocks=b)
            elif kind is Kind.DRAIN:
                await player.drain(quiet_clocks=a)
            else:
                await player.reset()
