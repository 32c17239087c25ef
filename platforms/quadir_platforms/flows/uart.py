"""A whole design for a board with a UART, as a project for the toolchain of its platform."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import new_class
from typing import Any

from amaranth import ClockSignal, Elaboratable, Instance, Module, ResetSignal, Signal
from amaranth.build import Platform, TemplatedPlatform
from amaranth.build.res import ResourceError
from amaranth.build.run import BuildPlan
from amaranth.lib import io

from quadir_hw.generated import generated_verilog
from quadir_hw.kernel import KernelParams
from quadir_hw.shells.uart.shell import UartShell
from quadir_platforms import uart_boards
from quadir_platforms.flows import Board, Project, Report
from quadir_platforms.flows.nextpnr_reports import NEXTPNR_OPTIONS, read_nextpnr_report
from quadir_platforms.flows.quartus_reports import read_quartus_reports
from quadir_platforms.flows.vivado_reports import read_vivado_reports
from quadir_platforms.uart_boards import TOP
from quadir_platforms.yosys import FAMILIES

SHELL = "quadir_uart"

_NEXTPNR_TOOLCHAINS = ("Trellis", "IceStorm")
_PRODUCTS = {
    "Quartus": f"{TOP}.sof",
    "IceStorm": f"{TOP}.bin",
    "Apicula": f"{TOP}.fs",
}


class BoardTop(Elaboratable):
    """The shell between a board's clock, reset button, UART and first LED."""

    def __init__(self, shell_verilog: str) -> None:
        self._shell_verilog = shell_verilog

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        uart = platform.request("uart", uart_boards.uart_number(platform), dir="-")
        m.submodules.rx = rx = io.Buffer("i", uart.rx)
        m.submodules.tx = tx = io.Buffer("o", uart.tx)
        lit = Signal()
        if led := _first_led(platform):
            m.submodules.led = buffer = io.Buffer("o", led)
            m.d.comb += buffer.o.eq(lit)
        # As a file of its own, the shell is the very Verilog that is simulated and synthesised.
        platform.add_file(f"{SHELL}.v", self._shell_verilog)
        reset = ResetSignal(allow_reset_less=True)
        m.submodules.shell = Instance(
            SHELL, i_clk=ClockSignal(), i_rst=reset, i_rx=rx.i, o_tx=tx.o, o_led=lit
        )
        return m


def _first_led(platform: Platform) -> io.PortLike | None:
    for name, number in platform.resources:
        if name in ("led", "rgb_led"):
            try:
                port = platform.request(name, number, dir="-")
            except ResourceError:  # it shares a pin with the UART
                continue
            return (port.g if name == "rgb_led" else port)[0]
    return None


def shell_verilog(board: Board, params: KernelParams) -> str:
    clock_hz = 1e6 * board.clock_mhz
    return generated_verilog(params, SHELL, UartShell, clock_hz=clock_hz, baud=board.baud)


class _WithOptions(TemplatedPlatform):
    """Comes after a board's class, so as to add to the board's own options and replace none."""

    def toolchain_prepare(self, fragment: object, name: str, **options: Any) -> BuildPlan:
        ours = {}
        if self.toolchain in _NEXTPNR_TOOLCHAINS:
            ours["nextpnr_opts"] = NEXTPNR_OPTIONS
            options["verbose"] = True  # or the tools would show no progress
        if _is_open_ecp5(self):
            ours["synth_opts"] = FAMILIES["ecp5"].command.partition(" ")[2]
        options |= {key: f"{options.get(key, '')} {value}".strip() for key, value in ours.items()}
        return super().toolchain_prepare(fragment, name, emit_src=False, **options)


def _is_open_ecp5(platform: TemplatedPlatform) -> bool:
    return platform.toolchain == "Trellis" and platform.family == "ecp5"


def project(board: Board, params: KernelParams) -> Project:
    own = type(uart_boards.load_platform(board.platform))
    platform = new_class(own.__name__, (own, _WithOptions))()
    try:
        plan = platform.prepare(BoardTop(shell_verilog(board, params)), TOP)
    except (ResourceError, NotImplementedError, NameError, AttributeError) as error:
        raise ValueError(f"Amaranth cannot write a project for {board.name}: {error}") from error
    files = {
        name: text if isinstance(text, str) else text.decode() for name, text in plan.files.items()
    }
    # Not `required_tools`, which may also list a programmer.
    commands = json.loads(files[f"build_{TOP}.json"])["commands"]
    tools = tuple(dict.fromkeys(command[0] for command in commands))
    settings: tuple[str, ...] = ()
    if _is_open_ecp5(platform):
        # Amaranth's script takes each tool's name from a variable.
        settings = ("env", *(f"{t.upper().replace('-', '_')}=yowasp-{t}" for t in tools))
        tools = tuple(f"yowasp-{tool}" for tool in tools)
    can_program = type(platform).toolchain_program is not Platform.toolchain_program
    program = (sys.executable, "-P", "-m", uart_boards.__name__, board.platform, str(Path.cwd()))
    return Project(
        files=files,
        command=(*settings, "sh", f"build_{TOP}.sh"),
        tools=tools,
        product=_PRODUCTS.get(platform.toolchain, f"{TOP}.bit"),
        program=program if can_program else (),
        read_report=_reader(platform.toolchain, board.clock_mhz),
    )


def _reader(toolchain: str, clock_mhz: float) -> Callable[[Path], Report] | None:
    if toolchain == "Vivado":
        timing, use = f"{TOP}_timing.rpt", f"{TOP}_utilization_place.rpt"
        return partial(read_vivado_reports, timing=timing, use=use, clock_mhz=clock_mhz)
    if toolchain == "Quartus":
        return partial(read_quartus_reports, name=TOP, clock_mhz=clock_mhz)
    if toolchain in _NEXTPNR_TOOLCHAINS:
        return partial(read_nextpnr_report, clock_mhz=clock_mhz)
    return None
