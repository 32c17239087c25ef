"""Builds a design and the C++ loop into a shared library, cached by content.

The compiler is called directly: Verilator's makefiles fail on paths with spaces, and would compile
its runtime again for every design.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from quadir_hw.cache import cached_folder
from quadir_sim import tools
from quadir_sim.design import Design

LOOP = Path(__file__).with_name("links") / "verilator_loop.cpp"

VERILATOR_FLAGS = [
    *("--cc", "--prefix", "Vdesign", "--Mdir", ".", "--no-timing", "--timescale", "1ns/1ns"),
    *("-O3", "--x-assign", "fast", "--x-initial", "fast", "--output-split-cfuncs", "500"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
]
CXX_FLAGS = [
    *("-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-pthread", "-w"),
    *("-DVL_USER_FATAL", "-DVL_USER_STOP", "-DVL_USER_FINISH", "-DVL_TIME_CONTEXT"),
]
# The process may already have loaded an older C++ library than this compiler's.
LINK_FLAGS = ["-shared", "-pthread", "-static-libstdc++", "-Wl,--exclude-libs,ALL"]
OPTIMISE = "-O2"
BYTES_PER_UNIT = 1_000_000


def build_library(design: Design, *, trace: bool) -> Path:
    """The design's library, which exports the functions of `verilator_loop.cpp`."""
    tools.require_tools("verilator")
    toolchain = [
        tools.identity("verilator"),
        tools.identity("c++"),
        Path(__file__).read_text("utf-8"),
    ]

    def build(folder: Path) -> None:
        model = folder / "model"
        _verilate(design, model, trace)
        include = Path(tools.run(["verilator", "--getenv", "VERILATOR_ROOT"]).strip(), "include")
        compiler = ["c++", *CXX_FLAGS, f"-I{include}", f"-I{include / 'vltstd'}", "-c"]
        units = _write_units(model)
        commands = [[*compiler, OPTIMISE, f"-DVM_TRACE={trace:d}", unit] for unit in units]
        with tools.running(commands, cwd=model):
            runtime = _runtime(toolchain, compiler, trace)
        objects = [*model.glob("*.o"), runtime]
        tools.run(["c++", *LINK_FLAGS, "-o", folder / "design.so", *objects])
        shutil.rmtree(model)

    inputs = [*toolchain, LOOP.read_text("utf-8"), design.verilog, design.top, str(trace)]
    return cached_folder("verilator", inputs, build) / "design.so"


def _verilate(design: Design, model: Path, trace: bool) -> None:
    model.mkdir()
    (model / "design.v").write_text(design.verilog, encoding="utf-8")
    shutil.copy(LOOP, model)
    options = [*VERILATOR_FLAGS, *(["--trace"] * trace), "--top-module", design.top]
    tools.run(["verilator", *options, "design.v"], cwd=model)


def _write_units(model: Path) -> list[str]:
    """Gather the sources into few units, since each spends a second on Verilator's headers."""
    slow = sorted(model.glob("*__Slow.cpp"))
    fast = sorted(set(model.glob("*.cpp")) - set(slow), key=lambda file: -file.stat().st_size)
    size = sum(file.stat().st_size for file in fast)
    count = min(os.cpu_count() or 1, 1 + size // BYTES_PER_UNIT)
    texts = [_includes(file.name for file in fast[k::count]) for k in range(count)]
    texts[-1] += '#pragma GCC optimize("O0")\n' + _includes(file.name for file in slow)
    for k, text in enumerate(texts):
        (model / f"unit{k}.cc").write_text(text)
    return [f"unit{k}.cc" for k in range(count)]


def _runtime(toolchain: list[str], compiler: list[str], trace: bool) -> Path:
    sources = ["verilated.cpp", "verilated_threads.cpp", *(["verilated_vcd_c.cpp"] * trace)]

    def build(folder: Path) -> None:
        (folder / "runtime.cc").write_text(_includes(sources))
        tools.run([*compiler, "runtime.cc"], cwd=folder)

    return cached_folder("verilator", [*toolchain, *sources], build) / "runtime.o"


def _includes(names: Iterable[str]) -> str:
    return "".join(f'#include "{name}"\n' for name in names)
