"""A link to Icarus Verilog, in which `quadir_sim.bench` plays the packets under cocotb."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from cocotb_tools import config
from find_libpython import find_libpython

from quadir_hw.kernel import KernelParams
from quadir_hw.link import LinkError, Reply, Request
from quadir_sim import tools
from quadir_sim.design import Design, design_of
from quadir_sim.icarus import compile_design
from quadir_sim.links.base import UNLIMITED, SimulatedLink
from quadir_sim.links.messages import SOCKET_VARIABLE, Kind, collect, post

SILENCE_SECONDS = 300.0  # the bench speaks every second for as long as its clock ticks
EXIT_SECONDS = 10.0


class CocotbLink(SimulatedLink):
    def _start(self, design: KernelParams | Design, waves: Path | None) -> None:
        tools.require_tools("cocotb")
        design = design_of(design)
        hold = self._resources.enter_context
        self._folder = Path(hold(tempfile.TemporaryDirectory(prefix="quadir-")))
        program = compile_design(design, self._folder)
        command = ["vvp", "-n", "-m", config.lib_entry("vpi", "icarus"), program.name]
        command += self._options.plusargs
        if waves:
            # Icarus refuses file names that are not ASCII.
            (self._folder / "waves.vcd").symlink_to(waves)
            command.append("+waves=waves.vcd")
        self._socket, theirs = Pipe()
        with theirs, (self._folder / "log").open("w") as log:
            options = {"cwd": self._folder, "stdout": log, "pass_fds": [theirs.fileno()]}
            environment = _bench_environment(design.top, theirs.fileno())
            self._process = hold(tools.started(command, env=environment, **options))
        self._resources.callback(_await_exit, self._process)
        hold(self._socket)
        self._command(Kind.START, self._patience, self.port_bytes, self._pattern)

    def _send(self, request: Request, clocks: int) -> list[Reply]:
        limit = 0 if clocks == UNLIMITED else clocks
        return self._command(Kind.SEND, request.reply_limit, limit, request.data.tobytes())

    def _drain(self, quiet_clocks: int) -> list[Reply]:
        return self._command(Kind.DRAIN, quiet_clocks)

    def _reset(self) -> None:
        self._command(Kind.RESET)

    def _command(self, kind: Kind, a: int = 0, b: int = 0, data: bytes = b"") -> list[Reply]:
        replies: list[Reply] = []
        try:
            post(self._socket, kind, a, b, data)
            while self._socket.poll(SILENCE_SECONDS):
                kind, first_cycle, last_cycle, data = collect(self._socket)
                if kind is Kind.DONE:
                    return replies
                if kind is Kind.REPLY:
                    packet = np.frombuffer(bytearray(data), np.uint8)
                    replies.append(Reply(packet, first_cycle, last_cycle))
        except (EOFError, OSError):
            raise LinkError(self._cause_of_exit()) from None
        self._process.kill()
        raise LinkError(f"the simulated clock has not ticked for {SILENCE_SECONDS:g} s")

    def _cause_of_exit(self) -> str:
        # The simulator's exit status is 0 even after a failed test; only the results file tells.
        _await_exit(self._process)
        with suppress(OSError, ElementTree.ParseError):
            for failure in ElementTree.parse(self._folder / "results.xml").iter("failure"):
                return f"the cocotb bench failed: {failure.get('message')}"
        if (self._process.returncode or 0) < 0:
            return f"the simulator was killed by signal {-self._process.returncode}"
        log = (self._folder / "log").read_text(errors="replace")
        return f"the simulator stopped early: {tools.first_error(log)}"


def _bench_environment(top: str, socket: int) -> dict[str, str]:
    return {
        "GPI_USERS": f"{find_libpython()};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": "quadir_sim.bench",
        "COCOTB_TEST_FILTER": "plays_packets",
        "COCOTB_RESULTS_FILE": "results.xml",
        "COCOTB_REWRITE_ASSERTION_FILES": "",  # spares importing pytest
        SOCKET_VARIABLE: str(socket),
    }


def _await_exit(process: subprocess.Popen[str]) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(EXIT_SECONDS)
