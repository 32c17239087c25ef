"""What surrounds the Vitis shell on a card: memory, and a host that starts it as XRT does."""

import logging
import random
from itertools import repeat

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.queue import Queue
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, Timer
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

from quadir_hw.shells.card import read_reply

PERIOD = 10
# From Xilinx's documents, and not from the shell's own tables.
CTRL, GIER, IER, ISR, FIRST_ARGUMENT = 0x00, 0x04, 0x08, 0x0C, 0x10
START, DONE, IDLE, READY = 1, 2, 4, 8
FAULTS = 0x40
REQUEST_AT, REPLY_AT = 0x40_0000_0000, 0x50_0000_0000


def now():
    return round(get_sim_time("ns")) // PERIOD


class Card:
    """`bad` holds the addresses at which memory answers with an error."""

    @classmethod
    async def power_up(cls, dut, *, latency=0, stall=0.0):
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        for name in ("AWVALID", "WVALID", "BREADY", "ARVALID", "RREADY"):
            dut[f"s_axi_control_{name}"].value = 0
        for name in ("AWREADY", "WREADY", "BVALID", "ARREADY", "RVALID"):
            dut[f"m_axi_gmem_{name}"].value = 0
        dut.ap_rst_n.value = 0
        Clock(dut.ap_clk, PERIOD, unit="ns", impl="gpi").start(start_high=False)
        await ClockCycles(dut.ap_clk, 3)
        dut.ap_rst_n.value = 1
        card = cls(dut, latency, stall)
        await ClockCycles(dut.ap_clk, 2)
        return card

    def __init__(self, dut, latency, stall):
        self.dut, self.bad, self.ticket = dut, set(), 0
        self.reads, self.writes, self._unanswered = [], [], 0
        self.control = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi_control"), dut.ap_clk)
        self.ram = AxiRam(AxiBus.from_prefix(dut, "m_axi_gmem"), dut.ap_clk, size=2**48)
        self._watch_accesses()
        self._delay_memory(latency)
        if stall:
            for port in (self.control, self.ram):
                channels = [getattr(port.write_if, f"{name}_channel") for name in ("aw", "w", "b")]
                for channel in (*channels, port.read_if.ar_channel, port.read_if.r_channel):
                    channel.set_pause_generator(random.random() < stall for _ in repeat(0))
            cocotb.start_soon(self._check_handshakes())

    async def start(self, request_at, reply_at, request_bytes, reply_limit):
        """XRT writes every word from the first argument to the last, gaps included."""
        self.ticket += 1
        words = [*divmod(request_at, 2**32)[::-1], 0xDEAD, *divmod(reply_at, 2**32)[::-1], 0xDEAD]
        words += [request_bytes, 0xDEAD, reply_limit, 0xDEAD, self.ticket]
        for index, word in enumerate(words):
            await self.control.write_dword(FIRST_ARGUMENT + 4 * index, word)
        self.reads.clear()
        self.writes.clear()
        await self.control.write_dword(CTRL, START)
        self.started = now()

    async def poll(self, interval=20):
        while (state := await self.control.read_dword(CTRL)) == START:
            await Timer(interval * PERIOD, "ns")
        self.clocks = now() - self.started
        assert state == DONE | IDLE | READY
        assert self._unanswered == 0
        assert await self.control.read_dword(CTRL) == IDLE

    async def launch(self, request, request_at=REQUEST_AT, reply_at=REPLY_AT):
        """What the launch wrote. It must read its request once, and write nothing outside."""
        size, span = request.data.size, request.reply_limit + 64
        self.ram.write(request_at, request.data.tobytes())
        await self.start(request_at, reply_at, size, request.reply_limit)
        await self.poll()
        beat_bytes = len(self.dut.m_axi_gmem_RDATA) // 8
        assert self.reads == list(range(request_at, request_at + size, beat_bytes))
        assert all(reply_at <= address < reply_at + span for address in self.writes)
        return np.frombuffer(self.ram.read(reply_at, span), np.uint8)

    async def exchange(self, request, *addresses):
        return read_reply(await self.launch(request, *addresses), self.ticket)

    def _watch_accesses(self):
        def watched(access, log):
            async def checked(address, argument):
                log.append(address)
                if address in self.bad:
                    raise OSError("no memory here")
                return await access(address, argument)

            return checked

        self.ram.read_if._read = watched(self.ram.read_if._read, self.reads)
        self.ram.write_if._write = watched(self.ram.write_if._write, self.writes)

    def _delay_memory(self, latency):
        """Data follows a read's address, and an answer follows a write, by `latency` clocks."""
        addresses, answers = self.ram.read_if.ar_channel, self.ram.write_if.b_channel
        receive, send, arrived = addresses.recv, answers.send, Queue()

        async def until(clock):
            if clock > now():
                await ClockCycles(self.dut.ap_clk, clock - now())

        async def take_addresses():
            while True:
                address = await receive()
                arrived.put_nowait((now() + latency, address))

        async def late_address():
            due, address = await arrived.get()
            await until(due)
            return address

        async def answer_later(answer):
            await until(now() + latency)
            await send(answer)
            await answers.wait()
            self._unanswered -= 1

        async def late_answer(answer):
            self._unanswered += 1
            cocotb.start_soon(answer_later(answer))

        addresses.recv, answers.send = late_address, late_answer
        cocotb.start_soon(take_addresses())

    async def _check_handshakes(self):
        """What the shell offers holds until it is taken, and a write burst has no gaps."""
        channels = {
            "m_axi_gmem_AR": ("ADDR", "LEN"),
            "m_axi_gmem_AW": ("ADDR", "LEN"),
            "m_axi_gmem_W": ("DATA", "LAST"),
            "s_axi_control_R": ("DATA",),
            "s_axi_control_B": (),
        }
        dut, waiting, in_burst = self.dut, {}, False
        while True:
            await dut.ap_clk.rising_edge
            for name, fields in channels.items():
                offer = [dut[name + f].value for f in fields] if dut[name + "VALID"].value else None
                assert waiting.pop(name, offer) == offer, f"{name} changed while it was stalled"
                if offer is not None and not dut[name + "READY"].value:
                    waiting[name] = offer
            assert dut.m_axi_gmem_WVALID.value or not in_burst
            if dut.m_axi_gmem_WVALID.value and dut.m_axi_gmem_WREADY.value:
                in_burst = not dut.m_axi_gmem_WLAST.value
