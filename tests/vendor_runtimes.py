"""Installs what the tests of the PCIe cards need: `python -m tests.vendor_runtimes`.

Intel's FPGA emulator (from PyPI, under Intel's licence), Xilinx's XRT and tclsh (from Debian 12)
go into the user's cache, where no other OpenCL program sees them. A second run does nothing.
"""

import shutil
import sys
import sysconfig
from contextlib import suppress

from quadir_hw.cache import cached_folder
from quadir_sim import tools

INTEL_PACKAGES = (
    "intel-opencl-fpga-emu-rt==2025.0.5",
    "intel-opencl-rt==2025.0.5",
    "intel-cmplr-lib-rt==2025.0.5",
    "tbb==2022.0.0",
)
# Later versions of XRT have no no-op device.
DEBIAN_PACKAGES = ("libxrt1", "libboost-filesystem1.74.0", "tcl8.6", "libtcl8.6")
LIBRARIES = f"usr/lib/{sysconfig.get_config_var('MULTIARCH')}"


def intel_environment(scratch, runtime="emulator"):
    """The variables under which a new process sees Intel's emulator, or its runtime for CPUs."""
    library = {"emulator": "libintelocl_emu.so", "cpu": "libintelocl.so"}[runtime]
    return _only(_installed(INTEL_PACKAGES, _from_pypi) / "lib" / library, scratch)


def xrt_environment(scratch):
    """The variables under which a new process sees XRT's no-op device."""
    libraries = _installed(DEBIAN_PACKAGES, _from_debian) / LIBRARIES
    (scratch / "lib").symlink_to(libraries)
    return _only(libraries / "libxilinxopencl.so.2", scratch) | {
        "XILINX_XRT": str(scratch),
        "XCL_EMULATION_MODE": "noop",
        "LD_LIBRARY_PATH": str(libraries),
    }


def tclsh():
    """The program, and the variables that it needs."""
    root = _installed(DEBIAN_PACKAGES, _from_debian)
    variables = {
        "LD_LIBRARY_PATH": root / LIBRARIES,
        "TCL_LIBRARY": root / "usr/share/tcltk/tcl8.6",
    }
    return root / "usr/bin/tclsh8.6", {name: str(path) for name, path in variables.items()}


def _only(library, scratch):
    (scratch / "vendor.icd").write_text(f"{library}\n")
    return {"OCL_ICD_VENDORS": str(scratch), "OCL_ICD_FILENAMES": ""}


def _installed(packages, install):
    return cached_folder("test-runtimes", packages, lambda folder: install(packages, folder))


def _from_pypi(packages, folder):
    options = ["--no-deps", "--no-compile", "--ignore-installed", "--prefix", folder]
    tools.run([sys.executable, "-m", "pip", "install", *options, *packages])


def _from_debian(packages, folder):
    """Unpack packages with lists of our own, which needs no root and changes nothing outside."""
    state = folder / "apt"
    (state / "partial").mkdir(parents=True)
    apt = ["apt-get", "-o", f"Dir::State::Lists={state}", "-o", f"Dir::Cache={state}"]
    # One dead source fails the update, yet the packages may still be found.
    with suppress(tools.ToolError):
        tools.run([*apt, "update"])
    tools.run([*apt, "download", *packages], cwd=state)
    for package in state.glob("*.deb"):
        tools.run(["dpkg-deb", "--extract", package, folder])
    shutil.rmtree(state)


if __name__ == "__main__":
    print(_installed(INTEL_PACKAGES, _from_pypi))
    print(_installed(DEBIAN_PACKAGES, _from_debian))
