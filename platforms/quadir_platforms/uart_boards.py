"""Boards with a UART, from amaranth-boards or from a user's own `module:Class`.

`python -m quadir_platforms.uart_boards module:Class FOLDER`, in a finished build's folder, loads
the board. FOLDER is searched for the module.
"""

import inspect
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

import amaranth_boards
from amaranth.build import Platform, TemplatedPlatform
from amaranth.build.res import ResourceError
from amaranth.build.run import LocalBuildProducts

from quadir_hw.shells.uart.protocol import DEFAULT_BAUD, LEAST_CLOCKS_PER_BIT, require_baud
from quadir_platforms.chips import chip_family, chip_resources
from quadir_platforms.flows import Board

TOP = "top"
SLOW_BAUD = 115_200

# What the tests and benchmarks/boards.py do with each board or family. Nothing else is claimed.
ROUTED = ("ecpix5_85", "ulx3s_85f", "versa_ecp5")
SIMULATED_FROM_PINS = ("arty_a7_35", "de10_lite", "de10_nano", "kc705", "nexys4ddr", "ulx3s_85f")
SYNTHESISED = ("cyclonev", "ecp5", "max10", "xc7")


def load_platform(spec: str, folder: Path | None = None) -> Platform:
    """A new instance of `module:Class`. The module may also be in `folder`, by default here."""
    module, _, name = spec.partition(":")
    search = str(folder or Path.cwd())
    sys.path.append(search)
    try:
        platform = getattr(import_module(module), name)
        if not (inspect.isclass(platform) and issubclass(platform, TemplatedPlatform)):
            raise TypeError("it is not an Amaranth platform")
        return platform()
    except Exception as error:  # a board's own code may raise anything
        raise ValueError(f"cannot load the board {spec}: {error}") from error
    finally:
        sys.path.remove(search)


def uart_number(platform: Platform) -> int | None:
    return min((number for name, number in platform.resources if name == "uart"), default=None)


def uart_board(spec: str, name: str | None = None) -> Board:
    platform = load_platform(spec)
    if uart_number(platform) is None:
        raise ValueError(
            f"{spec} has no UART; subclass it, add a UARTResource, and give your module:Class"
        )
    if platform.toolchain == "QLSymbiflow":
        raise ValueError(f"Amaranth 0.5 cannot make a clock for QuickLogic boards such as {spec}")
    try:
        clock_hz = platform.default_clk_frequency
    except (AttributeError, ResourceError) as error:
        raise ValueError(f"{spec} has no default clock of a known frequency") from error
    title = type(platform).__name__.removesuffix("Platform").strip("_")
    name, part = name or title.lower(), _part(platform)
    return with_baud(
        Board(
            name=name,
            title=title,
            part=part,
            family=chip_family(part),
            flow="uart",
            resources=chip_resources(part),
            link_rate=0,
            link_source="",
            clock_mhz=clock_hz / 1e6,
            checked=_checked(spec, name, chip_family(part), platform.toolchain),
            platform=spec,
        ),
        DEFAULT_BAUD if clock_hz >= LEAST_CLOCKS_PER_BIT * DEFAULT_BAUD else SLOW_BAUD,
    )


def with_baud(board: Board, baud: int) -> Board:
    if board.flow != "uart":
        raise ValueError(f"{board.name} is not reached over a UART, so it takes no baud rate")
    require_baud(1e6 * board.clock_mhz, baud)
    return replace(board, baud=baud, link_rate=baud / 10, link_source=f"UART at {baud} baud")


@cache
def packaged_platforms() -> dict[str, str]:
    """The `module:Class` of each of amaranth-boards' boards, with or without a UART, by name."""
    specs = {}
    for found in pkgutil.iter_modules(amaranth_boards.__path__):
        module = f"{amaranth_boards.__name__}.{found.name}"
        classes = [] if found.ispkg else list(_platform_classes(module))
        for name in classes:
            short = found.name.lower() if len(classes) == 1 else _variant_name(found.name, name)
            specs[short] = f"{module}:{name}"
    return specs


def packaged_boards() -> list[Board]:
    """Those of amaranth-boards' boards that have a UART and a clock."""
    boards = []
    for name, spec in packaged_platforms().items():
        with suppress(ValueError):
            boards.append(uart_board(spec, name))
    return boards


def _platform_classes(module: str) -> Iterator[str]:
    for name, value in vars(import_module(module)).items():
        is_own = inspect.isclass(value) and value.__module__ == module
        if is_own and issubclass(value, Platform) and not name.startswith("_"):
            yield name


def _variant_name(module: str, name: str) -> str:
    """`arty_a7` and `ArtyA7_35Platform` give `arty_a7_35`."""
    shared = "_?".join(module.replace("_", ""))
    variant = re.sub(f"^{shared}|platform$", "", name.lower(), flags=re.I).strip("_")
    return f"{module.lower()}_{variant}".rstrip("_")


def _part(platform: Platform) -> str:
    if not hasattr(platform, "device"):
        return getattr(platform, "part", "")
    device, package, speed = (getattr(platform, key, "") for key in ("device", "package", "speed"))
    if platform.toolchain == "Quartus":
        return f"{device}{package}{speed}{platform.suffix}"
    if platform.toolchain in ("Vivado", "ISE"):
        return f"{device}{package}-{speed}"
    return f"{device}-{speed}{package}"


def _checked(spec: str, name: str, family: str, toolchain: str) -> str:
    if not spec.startswith(f"{amaranth_boards.__name__}."):
        return "your own board: only the serial shell has been simulated"
    done = [f"{toolchain} project written"]
    if name in ROUTED:
        done = ["bitstream built by Yosys, nextpnr and ecppack"]
    elif family in SYNTHESISED:
        done.append("design synthesised by Yosys for the family")
    done.append(
        "top level simulated from its pins" if name in SIMULATED_FROM_PINS else "shell simulated"
    )
    done.append("no board" if family == "ecp5" else "no place and route, no board")
    return "; ".join(done)


if __name__ == "__main__":
    _, spec, folder = sys.argv
    load_platform(spec, Path(folder)).toolchain_program(LocalBuildProducts(Path.cwd()), TOP)
