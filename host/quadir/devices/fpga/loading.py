"""Finding a card that takes a binary, loading it, and letting it go.

XRT takes no other binary while anything refers to this one's program: a kernel, or an event of a
launch.
"""

import struct
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl

from quadir.devices.opencl.runtime import OpenCLError, Runtime, installed_platforms, runtime_for
from quadir_hw.link import LinkError
from quadir_hw.shells.card import ARGUMENTS, KERNEL_NAME

_RELEASE_SECONDS = 2.0
_XCLBIN_START = struct.Struct("<8s296xQ")


class Vendor(NamedTuple):
    name: str
    runtime: str
    is_platform: Callable[[str], bool]
    memory_bytes: Callable[[cl.Device], int]


# XRT's figure for memory says nothing of the kernel's bank, and can be zero. Each bank that the
# catalogue names holds at least 4 GiB.
_XILINX = Vendor("xilinx", "XRT", lambda name: name == "Xilinx", lambda _: 4 << 30)
_INTEL = Vendor(
    "intel",
    "the Intel FPGA runtime for OpenCL",
    lambda name: "Intel(R) FPGA" in name,
    lambda device: device.global_mem_size,
)
_VENDORS = {".xclbin": _XILINX, ".awsxclbin": _XILINX, ".aocx": _INTEL}


class Loaded(NamedTuple):
    """A card's runtime, what is loaded on it, and a name for the card that processes share."""

    runtime: Runtime
    program: cl.Program
    kernel: cl.Kernel
    card_name: str
    memory_bytes: int


def load(path: Path, card: int | None = None) -> Loaded:
    """Load the vendor's card of this number, or else the first that takes the binary."""
    vendor, binary = _read(path)
    cards = dict(enumerate(_cards(vendor)))
    if not cards:
        raise OpenCLError(f"no card was found for {path}: it needs a card and {vendor.runtime}")
    if card is not None and card not in cards:
        raise ValueError(f"card must be from 0 to {len(cards) - 1}, got {card!r}")
    refusals = []
    for index in cards if card is None else [card]:
        try:
            runtime = runtime_for(cards[index])
            program = cl.Program(runtime.context, [cards[index]], [binary]).build()
        except cl.Error as error:
            refusals.append(f"{cards[index].name.strip()}: {str(error).splitlines()[0]}")
        else:
            kernel, memory_bytes = _kernel(program, path), vendor.memory_bytes(cards[index])
            return Loaded(runtime, program, kernel, f"{vendor.name}-{index}", memory_bytes)
    raise LinkError(
        f"no card took {path} ({'; '.join(refusals)}): it must be built for the card, "
        "and no open device may hold another binary there"
    )


def await_release(program: cl.Program) -> None:
    """Wait for the last reference but the caller's: the runtime's threads drop theirs late."""
    deadline = time.monotonic() + _RELEASE_SECONDS
    while program.reference_count > 1 and time.monotonic() < deadline:
        time.sleep(0.001)


@contextmanager
def errors_hold_nothing() -> Iterator[None]:
    """Drop the local variables of an error's traceback, which would keep the binary loaded."""
    try:
        yield
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)
        raise


def _read(path: Path) -> tuple[Vendor, bytes]:
    if (vendor := _VENDORS.get(path.suffix.lower())) is None:
        raise ValueError(f"an FPGA binary's name ends in {', '.join(_VENDORS)}; got {str(path)!r}")
    binary = path.read_bytes()
    if vendor is _XILINX:
        # XRT trusts the header's sizes, and would read past the end of a truncated file.
        magic, size = _XCLBIN_START.unpack_from(binary.ljust(_XCLBIN_START.size, b"\xff"))
        if magic != b"xclbin2\0":
            raise ValueError(f"{path} is not an xclbin file")
        if size > len(binary):
            raise ValueError(f"{path} is cut short, at {len(binary)} bytes")
    elif not binary:
        raise ValueError(f"{path} is empty")
    return vendor, binary


def _cards(vendor: Vendor) -> list[cl.Device]:
    platforms = installed_platforms()
    return [d for p in platforms if vendor.is_platform(p.name) for d in p.get_devices()]


def _kernel(program: cl.Program, path: Path) -> cl.Kernel:
    with suppress(cl.Error):
        kernel = cl.Kernel(program, KERNEL_NAME)
        if kernel.num_args == len(ARGUMENTS):
            return kernel
    raise ValueError(f"{path} was not built by `quadir build`: it has no {KERNEL_NAME} kernel")
