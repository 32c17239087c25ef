"""Build flows. Each turns a board and a kernel into a folder that a vendor's tools can build."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from quadir_hw.kernel import KernelParams

# Each is a module of this package with a function `project(board, params)`.
FLOWS = ("vitis", "vivado_ip", "intel", "uart")


class ReportError(RuntimeError):
    """A tool's report is missing, or does not hold the figures that it should."""


@dataclass(frozen=True, kw_only=True)
class Board:
    """A board, and how far its flow has been `checked`.

    `resources` counts the whole chip, by the names in `quadir_platforms.yosys.RESOURCES`. Intel's
    LUTs are ALUTs, two to an ALM; block RAMs are 18 kbit on Xilinx and one M20K on large Intel
    parts. `link_rate` is in bytes per second each way, and `link_source` says where it comes from.
    `platform` is the vendor's name for the board, and `memory_bank` the one that the kernel uses.
    A board with a `baud` is reached over its UART, where the two directions take turns; its
    `platform` is the `module:Class` that gives its pins.
    """

    name: str
    title: str
    part: str
    family: str
    flow: str
    resources: Mapping[str, int] = field(hash=False)
    link_rate: float
    link_source: str
    clock_mhz: float
    checked: str
    platform: str = ""
    memory_bank: str = ""
    baud: int = 0


@dataclass(frozen=True)
class Report:
    """What the tools achieved. `resources` has the names and units of `Board.resources`.

    A design that was synthesised but not routed has no timing.
    """

    fmax_mhz: float | None
    timing_met: bool | None
    resources: Mapping[str, int] = field(hash=False)


@dataclass(frozen=True, kw_only=True)
class Project:
    """A self-contained folder: `files` maps each name to its text.

    `command`, run in the folder with `tools` on the PATH, makes `product` and the reports that
    `read_report(folder)` reads. Without a reader, timing cannot be checked, so the command is left
    to the user. The product is a bitstream unless `is_bitstream` is false.
    `program`, also run in the folder, loads the board; it is empty where no command can.
    `work_folders` are those that the command deletes and makes again.
    """

    files: Mapping[str, str] = field(repr=False, hash=False)
    command: tuple[str, ...]
    tools: tuple[str, ...]
    product: str
    is_bitstream: bool = True
    program: tuple[str, ...] = ()
    work_folders: tuple[str, ...] = ()
    read_report: Callable[[Path], Report] | None


def make_project(board: Board, params: KernelParams) -> Project:
    if board.flow not in FLOWS:
        raise ValueError(f"flow must be one of {', '.join(FLOWS)}, got {board.flow!r}")
    return import_module(f"{__name__}.{board.flow}").project(board, params)
