"""Finds and runs the programs that pip cannot install. `quadir_sim.setup` installs them."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quadir_hw.cache import cache_dir

SYSTEM_OPENCL_VENDORS = Path("/etc/OpenCL/vendors")
TIMEOUT_SECONDS = 3600

Command = Sequence[str | os.PathLike[str]]


class ToolError(RuntimeError):
    """An outside program is missing, failed or did not finish."""


@dataclass(frozen=True)
class Tool:
    """Something that `quadir setup` provides: what it adds, and its packages."""

    name: str
    adds: str
    programs: tuple[str, ...]
    conda: tuple[str, ...]
    apt: tuple[str, ...]


ICARUS = Tool(
    "Icarus Verilog", "simulation under cocotb", ("iverilog", "vvp"), ("iverilog",), ("iverilog",)
)
LIBPYTHON = Tool(
    "Python's shared library",
    "simulation under cocotb",
    (),
    (),
    (f"libpython3.{sys.version_info.minor}",),
)
COMPILER = Tool("C++ compiler", "fast simulation", ("c++",), ("cxx-compiler",), ("g++",))
VERILATOR = Tool("Verilator", "fast simulation", ("verilator",), ("verilator>=5",), ("verilator",))
OPENCL = Tool("OpenCL runtime", "streaming through OpenCL", (), ("pocl-cpu",), ("pocl-opencl-icd",))
TOOLS = (ICARUS, LIBPYTHON, COMPILER, VERILATOR, OPENCL)

DEVICE_TOOLS = {
    "cocotb": (ICARUS, LIBPYTHON),
    "verilator": (COMPILER, VERILATOR),
    "opencl": (OPENCL,),
}


def tools_dir() -> Path:
    """The conda prefix that `quadir setup` installs into."""
    return cache_dir() / "tools"


def search_path() -> str:
    # The prefix comes first, as it holds only what the system lacks or has broken. The scripts
    # folder holds YoWASP and z3, even when the virtual environment is not activated.
    folders = [tools_dir() / "bin", sysconfig.get_path("scripts"), *os.get_exec_path()]
    return os.pathsep.join(map(str, folders))


def find(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def require(program: str) -> str:
    """The program's full path, or an error that says how to get it."""
    if path := find(program):
        return path
    from_setup = any(program in tool.programs for tool in TOOLS)
    remedy = "run `quadir setup`" if from_setup else "install it or put it on the PATH"
    raise ToolError(f"{program} was not found; {remedy}")


def identity(program: str) -> str:
    """Text that changes when the program is replaced, to key a cache with."""
    path = Path(require(program)).resolve()
    status = path.stat()
    return f"{path} {status.st_size} {status.st_mtime_ns}"


def prepare_opencl() -> None:
    """Add our PoCL to the system's OpenCL drivers. Call it before importing pyopencl.

    Two builds of PoCL crash in one process. So ours gives way to one that the user's variables
    name, and hides the system's, which was missing or broken when ours was installed.
    """
    if not (ours := list(filter(_is_pocl, _drivers(our_opencl_vendors())))):
        return
    named = list(filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)))
    chosen = os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH")
    listed = _drivers(Path(chosen or SYSTEM_OPENCL_VENDORS))
    if any(map(_is_pocl, [*named, chosen, *listed] if chosen else named)):
        return
    if any(map(_is_pocl, listed)):
        named += [name for name in listed if not _is_pocl(name)]
        os.environ["OCL_ICD_VENDORS"] = str(tools_dir())  # a folder that lists no driver
    os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(dict.fromkeys([*named, *ours]))


def our_opencl_vendors() -> Path:
    return tools_dir() / "etc/OpenCL/vendors"


def _drivers(folder: Path) -> list[str]:
    """As the loader does, it passes over a file that it cannot read."""
    files = [icd for icd in sorted(folder.glob("*.icd")) if os.access(icd, os.R_OK)]
    return list(filter(None, (os.fsdecode(icd.read_bytes()).strip() for icd in files)))


def _is_pocl(driver: str) -> bool:
    return Path(driver).name.startswith(("pocl", "libpocl"))


def is_present(tool: Tool) -> bool:
    """Whether the tool's files are there. It runs nothing, so it takes milliseconds."""
    if tool is LIBPYTHON:
        from find_libpython import find_libpython

        return find_libpython() is not None
    if tool is OPENCL:
        in_prefix = Path(sys.prefix, "etc/OpenCL/vendors")
        folders = [SYSTEM_OPENCL_VENDORS, our_opencl_vendors(), in_prefix]
        variables = ("OCL_ICD_FILENAMES", "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH")
        return any(map(os.environ.get, variables)) or any(any(f.glob("*.icd")) for f in folders)
    return all(map(find, tool.programs))


def missing_tools(device: str | None = None) -> list[Tool]:
    """What `quadir setup` would add for one device, such as "cocotb", or for all of them."""
    needed = TOOLS if device is None else DEVICE_TOOLS.get(device, ())
    return [tool for tool in needed if not is_present(tool)]


def require_tools(device: str) -> None:
    if missing := missing_tools(device):
        names = " and ".join(tool.name for tool in missing)
        raise ToolError(f"the {device} device needs {names}; run `quadir setup`")


@contextmanager
def started(command: Command, **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Start a program, and leave neither it nor its children running after the block."""
    options["env"] = os.environ | {"PATH": search_path()} | options.get("env", {})
    with subprocess.Popen(
        [require(os.fspath(command[0])), *command[1:]],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
        **options,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def running(commands: Sequence[Command], **options: Any) -> Iterator[None]:
    """Run programs beside each other and beside the block, at whose end all must succeed."""
    with ExitStack() as stack:
        options["stdout"] = subprocess.PIPE
        processes = [stack.enter_context(started(command, **options)) for command in commands]
        yield
        for command, process in zip(commands, processes, strict=True):
            _finish(command, process, TIMEOUT_SECONDS)


def run(command: Command, *, timeout: float = TIMEOUT_SECONDS, **options: Any) -> str:
    """Run a program that must succeed, and return all that it printed."""
    with started(command, stdout=subprocess.PIPE, **options) as process:
        return _finish(command, process, timeout)


def _finish(command: Command, process: subprocess.Popen[str], timeout: float) -> str:
    name = Path(command[0]).name
    try:
        output, _ = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        raise ToolError(f"{name} did not finish in {timeout:g} s") from None
    if process.returncode:
        raise ToolError(f"{name} failed with status {process.returncode}: {first_error(output)}")
    return output


def first_error(output: str) -> str:
    """The line of a tool's output that most likely names the cause."""
    lines = [line.strip() for line in output.splitlines() if line.strip()] or ["no output"]
    return next((line for line in lines if re.search("error|fatal", line, re.I)), lines[-1])
