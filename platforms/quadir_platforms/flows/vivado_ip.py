"""The Vitis flow's kernel as plain Vivado IP, for a card that has no Vitis platform."""

from functools import partial

from quadir_hw.kernel import KernelParams
from quadir_hw.shells.card import KERNEL_NAME
from quadir_platforms.flows import Board, Project
from quadir_platforms.flows.axi_kernel import WORK_FOLDERS, kernel_files
from quadir_platforms.flows.files import plain_name, template
from quadir_platforms.flows.vivado_reports import read_vivado_reports


def project(board: Board, params: KernelParams) -> Project:
    script = template("vivado_ip.tcl", kernel=KERNEL_NAME, part=plain_name("part", board.part))
    clock = f"create_clock -name ap_clk -period {1000 / board.clock_mhz:.3f} [get_ports ap_clk]\n"
    return Project(
        files={**kernel_files(params), "build.tcl": script, "clock.xdc": clock},
        command=("vivado", "-mode", "batch", "-source", "build.tcl"),
        tools=("vivado",),
        product="ip/component.xml",
        is_bitstream=False,
        work_folders=WORK_FOLDERS,
        read_report=partial(
            read_vivado_reports, timing="timing.rpt", use="use.rpt", clock_mhz=board.clock_mhz
        ),
    )
