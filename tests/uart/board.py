"""A simulated design behind a pseudo-terminal, over a cable that a test can spoil."""

import os
import select
import subprocess
import threading
import tty
from pathlib import Path

from quadir_hw.cache import cached_folder
from quadir_hw.shells.uart.shell import UartShell
from quadir_hw.verilog import component_verilog
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim import tools

BENCH = Path(__file__).with_name("bench.v").read_text()
CLOCK_HZ, BAUD = 6_000_000, 921_600
# Replies are twice the size of requests, so the board must hold the host back.
SMALL_SUM = WeightedSumParams(row_bytes=4, window_bits=4, vectors=2, port_bits=64)
_MAIN = """
#include "Vbench.h"
int main() {
    Vbench bench;
    while (!Verilated::gotFinish()) { bench.clk = !bench.clk; bench.eval(); }
}
"""


def _source(verilog, instance, clocks_per_bit):
    rate = f"`define CLOCKS_PER_100_BITS {round(100 * clocks_per_bit)}"
    return f"{rate}\n`define DESIGN {instance}\n{BENCH}\n{verilog}"


def on_icarus(folder, verilog, instance, clocks_per_bit):
    """The command that simulates `instance`, with unknown values, slowly."""
    clock = "module clock; reg clk = 0; always #1 clk = !clk; bench bench(clk); endmodule"
    (folder / "bench.v").write_text(_source(verilog + clock, instance, clocks_per_bit))
    tools.run(["iverilog", "-g2005", "-s", "clock", "-o", "bench.vvp", "bench.v"], cwd=folder)
    return [tools.require("vvp"), "-n", folder / "bench.vvp"]


def on_verilator(params):
    """The command that simulates the shell quickly, against a host whose clock is 1% off."""
    verilog = component_verilog(UartShell(params, clock_hz=CLOCK_HZ, baud=BAUD), "shell")
    instance = "shell shell(.clk(clk), .rst(rst), .rx(rx), .tx(tx), .led(led));"
    source = _source(verilog, instance, 1.01 * CLOCK_HZ / BAUD)
    include = Path(tools.run(["verilator", "--getenv", "VERILATOR_ROOT"]).strip(), "include")
    compiler = ["c++", "-std=c++17", "-w", "-pthread", f"-I{include}", f"-I{include}/vltstd"]

    def build_runtime(folder):
        (folder / "all.cc").write_text('#include "verilated.cpp"\n#include "verilated_threads.cpp"')
        tools.run([*compiler, "-DVL_TIME_CONTEXT", "-c", "all.cc"], cwd=folder)

    def build(folder):
        (folder / "bench.v").write_text(source)
        options = ["--cc", "--Mdir", ".", "--top-module", "bench", "-Wno-fatal", "-Wno-lint"]
        tools.run(["verilator", *options, "bench.v"], cwd=folder)
        parts = "".join(f'#include "{file.name}"\n' for file in folder.glob("*.cpp"))
        (folder / "main.cc").write_text(parts + _MAIN)
        runtime = cached_folder("uart-bench", compiler, build_runtime) / "all.o"
        tools.run(
            [*compiler, "-DVL_TIME_CONTEXT", "-Og", "main.cc", runtime, "-o", "run"], cwd=folder
        )

    return [cached_folder("uart-bench", [source, _MAIN], build) / "run"]


class SimulatedBoard:
    """`to_board` and `to_host` each turn the bytes that were sent into those that arrive."""

    def __init__(self, command):
        self.to_board = self.to_host = bytes
        self.led = None
        self._steps = b""
        self._cable, self._terminal = os.openpty()
        tty.setraw(self._terminal)
        os.set_blocking(self._cable, False)
        self.port = os.ttyname(self._terminal)
        self._simulator = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def press_reset(self):
        self._steps = b"r\0"

    def unplug(self):
        self._unplugged.set()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.unplug()
        self._thread.join()
        os.close(self._terminal)

    def _carry(self):
        quiet = 0
        with self._simulator:
            while not self._unplugged.is_set():
                # Time stands still while nothing happens, to spare the processor.
                ready, _, _ = select.select([self._cable], [], [], 0.05 * (quiet > 4))
                sent = self.to_board(os.read(self._cable, 256)) if ready else b""
                steps, self._steps = self._steps, b""
                steps += b"".join(b"s%c" % byte for byte in sent) or b"i\0" * 16
                received = self._simulate(steps)
                quiet = 0 if sent or received else quiet + 1
                if received and select.select([], [self._cable], [], 0)[1]:
                    os.write(self._cable, self.to_host(received))
        os.close(self._cable)

    def _simulate(self, steps):
        self._simulator.stdin.write(steps + b".\0")
        self._simulator.stdin.flush()
        received = bytearray()
        while not (line := self._simulator.stdout.readline()).startswith(b"."):
            received.append(int(line, 16))
        self.led = line.split()[1].decode()
        return bytes(received)
