"""Installs the simulators and the OpenCL runtime, and keeps whatever already works."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from quadir_hw.cache import cache_dir
from quadir_sim import tools
from quadir_sim.tools import Tool, ToolError

CONDA_PROGRAMS = ("micromamba", "mamba", "conda")
CONDA_VARIABLES = ("MAMBA_EXE", "CONDA_EXE")  # set where these commands are shell functions
PROBE_SECONDS = 120

_VERILOG = "module probe; initial $display(42); endmodule\n"
_CXX = "#include <new>\nint main() { if constexpr (true) delete new int; }\n"
_OPENCL = """
from quadir_sim.tools import prepare_opencl
prepare_opencl()
import pyopencl
device = next(d for p in pyopencl.get_platforms() for d in p.get_devices() if d.compiler_available)
pyopencl.Program(pyopencl.Context([device]), "kernel void k(global int *a) { *a = 42; }").build()
"""
_PROBES = {
    tools.ICARUS: [["iverilog", "-g2012", "-o", "probe.vvp", "probe.v"], ["vvp", "probe.vvp"]],
    tools.LIBPYTHON: [],
    tools.COMPILER: [["c++", "-std=c++17", "-static-libstdc++", "probe.cpp"]],
    # Verilator 4 does not know --no-timing.
    tools.VERILATOR: [["verilator", "--lint-only", "--no-timing", "-Wno-fatal", "probe.v"]],
    tools.OPENCL: [[sys.executable, "-P", "-c", _OPENCL]],
}


def works(tool: Tool) -> bool:
    """Whether the tool is there and does a tiny job."""
    if not tools.is_present(tool):
        return False
    with tempfile.TemporaryDirectory(prefix="quadir-") as folder:
        Path(folder, "probe.v").write_text(_VERILOG)
        Path(folder, "probe.cpp").write_text(_CXX)
        try:
            for command in _PROBES[tool]:
                tools.run(command, cwd=folder, timeout=PROBE_SECONDS)
        except (ToolError, OSError):
            return False
    return True


def ask_on_terminal(question: str) -> bool:
    """Ask a yes-or-no question. With nobody there to answer, the answer is no."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def setup(
    *, confirm: Callable[[str], bool] = ask_on_terminal, say: Callable[[str], None] = print
) -> dict[str, str]:
    """Make every tool work, and return how, by name: "kept", "conda-forge" or "apt".

    `confirm` is asked before sudo is used. If a tool still does not work, ToolError says what to
    install.
    """
    cache_dir().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_dir() / "tools.lock"):
        sources = {tool.name: "kept" for tool in tools.TOOLS}
        lacking = _not_working(tools.TOOLS)
        installers: dict[str, Callable[[Sequence[Tool]], bool]] = {
            "conda-forge": lambda wanted: _install_from_conda(wanted, say),
            "apt": lambda wanted: _install_from_apt(wanted, confirm, say),
        }
        for source, install in installers.items():
            if lacking and install(lacking):
                sources |= {tool.name: source for tool in lacking}
                lacking = _not_working(lacking)
                _withdraw(lacking)
    if lacking:
        raise ToolError(_instructions(lacking))
    return sources


def _withdraw(broken: Sequence[Tool]) -> None:
    """Our own copies come first, so a broken one would hide a good one."""
    files = [tools.tools_dir() / "bin" / program for tool in broken for program in tool.programs]
    if tools.OPENCL in broken:
        files += tools.our_opencl_vendors().glob("pocl*.icd")
    for file in files:
        file.unlink(missing_ok=True)


def _not_working(candidates: Sequence[Tool]) -> list[Tool]:
    with ThreadPoolExecutor() as pool:
        verdicts = list(pool.map(works, candidates))
    return [tool for tool, good in zip(candidates, verdicts, strict=True) if not good]


def _conda_packages(wanted: Sequence[Tool]) -> list[str]:
    return [package for tool in wanted for package in tool.conda]


def _apt_packages(wanted: Sequence[Tool]) -> list[str]:
    return [package for tool in wanted for package in tool.apt]


def _install_from_conda(wanted: Sequence[Tool], say: Callable[[str], None]) -> bool:
    names = [*CONDA_PROGRAMS, *(os.environ.get(variable) for variable in CONDA_VARIABLES)]
    conda = next(filter(None, (shutil.which(name) for name in names if name)), None)
    packages = _conda_packages(wanted)
    if not conda or not packages:
        return False
    prefix = tools.tools_dir()
    if (prefix / "conda-meta/history").exists():
        action = ["install", "--force-reinstall"]  # conda may list a package whose files are gone
    else:
        action = ["create"]
        shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
    say(f"Installing {', '.join(packages)} from conda-forge into {prefix}; this can take minutes.")
    channel = ["--override-channels", "--channel", "conda-forge"]
    try:
        tools.run([conda, *action, "--yes", "--quiet", "--prefix", prefix, *channel, *packages])
    except ToolError as error:
        say(str(error))
        return False
    return True


def _install_from_apt(
    wanted: Sequence[Tool], confirm: Callable[[str], bool], say: Callable[[str], None]
) -> bool:
    sudo = ["sudo"] if os.geteuid() else []
    if not all(map(shutil.which, [*sudo, "apt-get"])):
        return False
    install = [*sudo, "apt-get", "install", "--yes", "--no-install-recommends"]
    install += _apt_packages(wanted)
    if sudo and not confirm(f"Run `sudo apt-get update` and `{shlex.join(install)}`?"):
        return False
    say(f"Running {shlex.join(install)}")
    # These keep the terminal, where sudo asks for its password. One dead source fails the update,
    # yet the packages may still install.
    subprocess.run([*sudo, "apt-get", "update"], stdout=sys.__stderr__, check=False)
    return subprocess.run(install, stdout=sys.__stderr__, check=False).returncode == 0


def _instructions(lacking: Sequence[Tool]) -> str:
    message = (
        f"still missing or not working: {', '.join(tool.name for tool in lacking)}. On Debian 12, "
        f"Ubuntu 24.04 or later, run `sudo apt-get install {' '.join(_apt_packages(lacking))}`"
    )
    if packages := _conda_packages(lacking):
        message += (
            "; or install micromamba, mamba or conda and run `quadir setup` again, "
            f"which takes {', '.join(packages)} from conda-forge"
        )
    return message
