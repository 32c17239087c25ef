"""Which devices this machine has."""

from typing import NamedTuple

from quadir.devices.opencl.runtime import OpenCLError, describe, find_device, installed_devices
from quadir_sim.tools import missing_tools

_SIMULATORS = {
    "cocotb": "gateware under cocotb, on Icarus Verilog",
    "verilator": "gateware compiled by Verilator",
    "amaranth": "gateware on Amaranth's simulator",
}


class DeviceInfo(NamedTuple):
    """`description` says what an available device is, or how to get one that is not."""

    name: str
    available: bool
    description: str


def list_devices() -> list[DeviceInfo]:
    return [
        DeviceInfo("numpy", True, "the golden model"),
        *_opencl_devices(),
        *map(_simulator, _SIMULATORS),
    ]


def _opencl_devices() -> list[DeviceInfo]:
    try:
        found = {"opencl": find_device("opencl"), **installed_devices()}
    except OpenCLError as error:
        return [DeviceInfo("opencl", False, str(error))]
    return [DeviceInfo(name, True, describe(device)) for name, device in found.items()]


def _simulator(name: str) -> DeviceInfo:
    if missing := " and ".join(tool.name for tool in missing_tools(name)):
        return DeviceInfo(name, False, f"needs {missing}: run `quadir setup`")
    return DeviceInfo(name, True, _SIMULATORS[name])
