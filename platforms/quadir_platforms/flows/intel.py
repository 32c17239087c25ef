"""An Intel OpenCL RTL library and its calling kernel, compiled into an .aocx."""

import shlex
from pathlib import Path

from quadir_hw.generated import generated_verilog
from quadir_hw.kernel import KernelParams
from quadir_hw.shells.avalon_calls import FLAG_LAG, Offer, Result
from quadir_hw.shells.card import KERNEL_NAME, Fault
from quadir_platforms.flows import Board, Project, Report
from quadir_platforms.flows.files import ReportFile, template

FUNCTION = "quadir_step"

# The Standard edition, which the Stratix V needs, never got the newer library tools.
_STANDARD_FAMILIES = ("stratixv", "cyclonev")
_USE = {
    "luts": "ALUTs",
    "flip_flops": "Registers",
    "dsps": "DSP blocks",
    "block_rams": "RAM blocks",
}


def project(board: Board, params: KernelParams) -> Project:
    from quadir_hw.shells.avalon import AvalonShell

    if not board.platform:
        raise ValueError(f"the intel flow needs a platform, and {board.name} has none")
    steps = _library_steps(board.family)
    files = {
        f"{FUNCTION}.v": generated_verilog(params, FUNCTION, AvalonShell),
        f"{FUNCTION}.xml": template(
            "intel_library.xml",
            function=FUNCTION,
            latency=AvalonShell.LATENCY,
            capacity=AvalonShell.CAPACITY,
            beat_bits=params.port_bits,
            result_bits=2 * params.port_bits,
        ),
        **opencl_files(params.port_bits),
        "build.sh": template(
            "intel_build.sh",
            kernel=KERNEL_NAME,
            function=FUNCTION,
            board=shlex.quote(board.platform),
            library_steps="\n".join(steps),
        ),
    }
    return Project(
        files=files,
        command=("sh", "build.sh"),
        tools=tuple(dict.fromkeys([*(step.split()[0] for step in steps), "aoc"])),
        product=f"{KERNEL_NAME}.aocx",
        program=("aocl", "program", "acl0", f"{KERNEL_NAME}.aocx"),
        work_folders=(KERNEL_NAME,),
        read_report=read_report,
    )


def opencl_files(port_bits: int) -> dict[str, str]:
    """The calling kernel and the emulation model. Each is whole, with no include."""
    words = port_bits // 32
    constants = {"FLAG_LAG": FLAG_LAG, "BEAT_BYTES": port_bits // 8}
    for flags in (Offer, Result, Fault):
        constants |= {f"{flags.__name__.upper()}_{flag.name}": flag.value for flag in flags}
    declarations = template(
        "intel_declarations.cl",
        function=FUNCTION,
        constants="\n".join(f"#define {name} {value}" for name, value in constants.items()),
        lanes=words if words > 1 else "",
        first=".s0" if words > 1 else "",
    )
    names = {"declarations": declarations, "kernel": KERNEL_NAME, "function": FUNCTION}
    return {
        f"{KERNEL_NAME}.cl": template("intel_caller.cl", **names),
        f"{FUNCTION}_model.cl": template("intel_model.cl", **names),
    }


def read_report(folder: Path) -> Report:
    """The SDK has no target: it sets the kernel's clock to what the routed design allows.

    It leaves a file that names the failing clocks if the board's own logic misses timing.
    """
    summary = ReportFile(folder, f"{KERNEL_NAME}/acl_quartus_report.txt")
    used = {name: int(summary.figure(row, rf"^{row}: *(\d[\d,]*)")) for name, row in _USE.items()}
    fmax_mhz = summary.figure("the kernel's clock", r"^Actual clock freq: *([\d.]+)")
    return Report(fmax_mhz, not any(summary.path.parent.glob("*.failing_clocks.rpt")), used)


def _library_steps(family: str) -> list[str]:
    if family in _STANDARD_FAMILIES:
        return [
            f"aocl library hdl-comp-pkg {FUNCTION}.xml -o {FUNCTION}.aoco",
            f"aocl library create -name {FUNCTION} {FUNCTION}.aoco",
        ]
    return [
        f"fpga_crossgen {FUNCTION}.xml --target ocl --emulation_model {FUNCTION}_model.cl"
        f" -o {FUNCTION}.aoco",
        f"fpga_libtool --target ocl --create {FUNCTION}.aoclib {FUNCTION}.aoco",
    ]
