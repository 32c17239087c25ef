"""Devices: NumPy, OpenCL, and gateware over a link. All three return the same bits."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from quadir_sim.links import SIMULATORS

if TYPE_CHECKING:
    from quadir.devices.base import Device

DEVICE_NAMES = ("numpy", "opencl", "opencl:P.D", *SIMULATORS, "fpga:FILE", "serial:PORT")


def open_device(name: str, **options: Any) -> Device:
    """Open `numpy`, `opencl`, `cocotb`, `verilator`, `amaranth`, `fpga:FILE` or `serial:PORT`.

    `opencl` is the first GPU, or else the first device; `opencl:P.D` is device D of platform P.
    The options are those of `OpenCLDevice`, `simulated_device`, `CardLink` and `SerialLink`.
    """
    if name == "numpy":
        from quadir.devices.numpy_device import NumpyDevice

        return NumpyDevice(**options)
    if name in SIMULATORS:
        from quadir.devices.gateware import simulated_device

        return simulated_device(name, **options)
    if str(name).partition(":")[0] == "opencl":
        from quadir.devices.opencl.device import OpenCLDevice

        return OpenCLDevice(name, **options)
    if str(name).startswith("fpga:"):
        from quadir.devices.fpga.device import FpgaDevice

        return FpgaDevice(name, **options)
    if str(name).startswith("serial:"):
        from quadir.devices.serial_device import SerialDevice

        return SerialDevice(name, **options)
    raise ValueError(f"unknown device {name!r}: choose from {', '.join(DEVICE_NAMES)}")


def borrowed_or_opened(device: Device | str) -> AbstractContextManager[Device]:
    """An open device, which stays open, or one opened by name for the length of the block."""
    if isinstance(device, str):
        return open_device(device)
    if not hasattr(device, "recording"):
        raise ValueError(f"device must be a name or come from open_device, got {device!r}")
    return nullcontext(device)
