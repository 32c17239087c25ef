"""A Vitis RTL kernel, linked into an .xclbin for an Alveo card or Amazon F1."""

import re
import shlex
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from quadir_hw.kernel import KernelParams
from quadir_hw.shells.card import ARGUMENTS, KERNEL_NAME
from quadir_hw.shells.vitis.registers import CONTROL_BUS, MEMORY_BUS
from quadir_platforms.flows import Board, Project, Report
from quadir_platforms.flows.axi_kernel import LIBRARY, VENDOR, WORK_FOLDERS, kernel_files
from quadir_platforms.flows.files import ReportFile, template

_KERNEL_CLOCK = r"Type: +DATA\s+Frequency: +([\d.]+) MHz"
_USE_COLUMNS = ("luts", "lut_memory", "flip_flops", "block_rams", "ultra_rams", "dsps")
_USE = r"^\| +Used Resources +\|" + r" *([\d.]+) [^|]*\|" * len(_USE_COLUMNS)


def project(board: Board, params: KernelParams) -> Project:
    if not re.fullmatch(r"[A-Za-z]+\[\d+(:\d+)?\]|bank\d", board.memory_bank, re.ASCII):
        raise ValueError(f"memory_bank must be like DDR[0] or HBM[0:15], got {board.memory_bank!r}")
    if not board.platform:
        raise ValueError(f"the vitis flow needs the name of a platform, and {board.name} has none")
    clock_mhz = round(board.clock_mhz)
    files = {
        **kernel_files(params),
        "kernel.xml": kernel_xml(params),
        "package.tcl": template("vitis_package.tcl", kernel=KERNEL_NAME),
        "link.cfg": template(
            "vitis_link.cfg", kernel=KERNEL_NAME, memory_bus=MEMORY_BUS, bank=board.memory_bank
        ),
        "build.sh": template(
            "vitis_build.sh",
            kernel=KERNEL_NAME,
            platform=shlex.quote(board.platform),
            clock_mhz=clock_mhz,
        ),
    }
    return Project(
        files=files,
        command=("sh", "build.sh"),
        tools=("vivado", "v++"),
        product=f"{KERNEL_NAME}.xclbin",
        work_folders=WORK_FOLDERS,
        read_report=partial(read_report, clock_mhz=clock_mhz),
    )


def kernel_xml(params: KernelParams) -> str:
    root = Element("root", versionMajor="1", versionMinor="6")
    kernel = SubElement(
        root,
        "kernel",
        name=KERNEL_NAME,
        language="ip_c",
        vlnv=f"{VENDOR}:{LIBRARY}:{KERNEL_NAME}:1.0",
        attributes="",
        preferredWorkGroupSizeMultiple="0",
        workGroupSize="1",
        interrupt="true",
        hwControlProtocol="ap_ctrl_hs",
    )
    ports, arguments = SubElement(kernel, "ports"), SubElement(kernel, "args")
    for name, mode, span, bits in (
        (CONTROL_BUS, "slave", "0x1000", 32),
        (MEMORY_BUS, "master", "0xFFFFFFFFFFFFFFFF", params.port_bits),
    ):
        SubElement(
            ports,
            "port",
            name=name,
            mode=mode,
            range=span,
            dataWidth=str(bits),
            portType="addressable",
            base="0x0",
        )
    for index, argument in enumerate(ARGUMENTS):
        SubElement(
            arguments,
            "arg",
            name=argument.name,
            addressQualifier=f"{argument.is_pointer:d}",
            id=str(index),
            port=MEMORY_BUS if argument.is_pointer else CONTROL_BUS,
            size=hex(argument.size),
            offset=hex(argument.offset),
            type="void*" if argument.is_pointer else "uint",
            hostOffset="0x0",
            hostSize=hex(argument.size),
        )
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def read_report(folder: Path, *, clock_mhz: int) -> Report:
    """When the kernel misses timing, v++ lowers its clock and succeeds. That counts as a miss."""
    fmax_mhz = ReportFile(folder, "linked.xclbin.info").figure("the kernel's clock", _KERNEL_CLOCK)
    table = ReportFile(folder, "_x/reports/link/imp/*kernel_util_routed.rpt")
    used = dict(zip(_USE_COLUMNS, table.figures("the resources used", _USE), strict=True))
    del used["lut_memory"]
    used["block_rams"] *= 2
    return Report(fmax_mhz, fmax_mhz >= clock_mhz, {name: round(n) for name, n in used.items()})
