"""What the two Xilinx flows share: the AXI shell's Verilog, and its register map for Tcl."""

from quadir_hw.generated import generated_verilog
from quadir_hw.kernel import KernelParams
from quadir_hw.shells.card import ARGUMENTS, KERNEL_NAME
from quadir_hw.shells.vitis.registers import CONTROL_BUS, MEMORY_BUS, Register
from quadir_platforms.flows.files import template

VENDOR = "quadir"
LIBRARY = "RTLKernel"
WORK_FOLDERS = ("ip", "packaging")


def kernel_files(params: KernelParams) -> dict[str, str]:
    """The Verilog, and Tcl whose `open_core` makes it an IP core with buses and registers."""
    from quadir_hw.shells.vitis.shell import VitisShell

    registers = [(register.name, register.value, 32, False) for register in Register]
    registers += [(a.name, a.offset, 8 * a.size, a.is_pointer) for a in ARGUMENTS]
    rows = [f"{name} {offset:#05x} {bits} {pointer:d}" for name, offset, bits, pointer in registers]
    return {
        f"{KERNEL_NAME}.v": generated_verilog(params, KERNEL_NAME, VitisShell),
        "core.tcl": template(
            "core.tcl",
            kernel=KERNEL_NAME,
            vendor=VENDOR,
            library=LIBRARY,
            control_bus=CONTROL_BUS,
            memory_bus=MEMORY_BUS,
            registers="\n        ".join(rows),
        ),
    }
