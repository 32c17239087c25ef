"""Builds a design and the C++ loop into a shared library, cached by content.

The compiler is called directly: Verilator's makefiles fail on paths with spaces, and would compile
its runtime again for every design.
"""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from quadir_sim import tools
from quadir_sim.cache import cached_folder
from quadir_sim.design import Design

LOOP = Path(__file__).with_name("links") / "verilator_loop.cpp"

VERILATOR_FLAGS = [
    *("--cc", "--prefix", "Vdesign", "--Mdir", "model", "--no-timing", "--timescale", "1ns/1ns"),
    *("-O3", "--x-assign", "fast", "--x-initial", "fast", "--output-split-cfuncs", "500"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
]
CXX_FLAGS = [
    *("-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-pthread", "-w"),
    *("-DVL_USER_FATAL", "-DVL_USER_STOP", "-DVL_USER_FINISH", "-DVL_TIME_CONTEXT"),
]
# The process may already have loaded an older C++ library than this compiler's.
LINK_FLAGS = ["-shared", "-pthread", "-static-libstdc++", "-Wl,--exclude-libs,ALL"]
OPTIMISE = "-O1"
BYTES_PER_UNIT = 1_000_000


def build_library(design: Design, *, trace: bool) -> Path:
    """The design's library, which exports the functions of `verilator_loop.cpp`."""
    tools.require_tools("verilator")
    toolchain = [_identity("verilator"), _identity("c++"), Path(__file__).read_text("utf-8")]

    def build(folder: Path) -> None:
        include = Path(tools.run(["verilator", "--getenv", "VERILATOR_ROOT"]).strip(), "include")
        flags = [*CXX_FLAGS, f"-I{include}", f"-I{include / 'vltstd'}"]
        with ThreadPoolExecutor(1) as pool:
            runtime = pool.submit(_runtime, toolchain, flags, trace)
            objects = _compile_model(design, folder, flags, trace)
        tools.run(["c++", *LINK_FLAGS, "-o", "design.so", *objects, runtime.result()], cwd=folder)
        shutil.rmtree(folder / "model")

    inputs = [*toolchain, LOOP.read_text("utf-8"), design.verilog, design.top, str(trace)]
    return cached_folder("verilator", inputs, build) / "design.so"


def _identity(program: str) -> str:
    path = Path(tools.require(program)).resolve()
    status = path.stat()
    return f"{path} {status.st_size} {status.st_mtime_ns}"


def _runtime(toolchain: list[str], flags: list[str], trace: bool) -> Path:
    sources = ["verilated.cpp", "verilated_threads.cpp", *(["verilated_vcd_c.cpp"] * trace)]
    folder = cached_folder(
        "verilator", [*toolchain, *sources], lambda to: _compile(to / "runtime", sources, flags)
    )
    return folder / "runtime.o"


def _compile_model(design: Design, folder: Path, flags: list[str], trace: bool) -> list[Path]:
    model = folder / "model"
    model.mkdir()
    (model / "design.v").write_text(design.verilog, encoding="utf-8")
    shutil.copy(LOOP, model)
    options = [*VERILATOR_FLAGS, *(["--trace"] * trace), "--top-module", design.top]
    tools.run(["verilator", *options, "model/design.v"], cwd=folder)

    # Each unit spends a second on Verilator's headers, so there are few. Code that runs once, in
    # the __Slow files, is not worth optimising.
    slow = sorted(model.glob("*__Slow.cpp"))
    fast = sorted(set(model.glob("*.cpp")) - set(slow), key=lambda file: -file.stat().st_size)
    cores = os.cpu_count() or 1
    count = min(cores, 1 + sum(file.stat().st_size for file in fast) // BYTES_PER_UNIT)
    units = [(fast[k::count], OPTIMISE) for k in range(count)] + [(slow, "-O0")]
    with ThreadPoolExecutor(cores) as pool:
        jobs = [
            pool.submit(
                _compile,
                model / f"unit{k}",
                [file.name for file in files],
                [*flags, level, f"-DVM_TRACE={trace:d}"],
            )
            for k, (files, level) in enumerate(units)
        ]
    return [job.result() for job in jobs]


def _compile(stem: Path, sources: Sequence[str], flags: list[str]) -> Path:
    unit = stem.with_suffix(".cc")
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    tools.run(["c++", *flags, "-c", unit.name], cwd=stem.parent)
    return stem.with_suffix(".o")
