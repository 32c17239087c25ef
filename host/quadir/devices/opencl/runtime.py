"""Finding an OpenCL device, and building programs for it once per process."""

from __future__ import annotations

import functools
import os
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray


class OpenCLError(RuntimeError):
    """There is no OpenCL runtime, or it failed."""


_first_user = functools.cache(os.getpid)


@contextmanager
def opencl_errors() -> Iterator[None]:
    """Turn PyOpenCL's own exceptions into `OpenCLError`."""
    if _first_user() != os.getpid():
        # The runtime's threads did not survive the fork, so any call would wait for ever.
        raise OpenCLError(
            "OpenCL cannot run in a process forked from one that has used it: "
            "start workers with multiprocessing's spawn or forkserver method"
        )
    try:
        yield
    except cl.Error as error:
        raise OpenCLError(f"OpenCL failed: {error}") from error


def installed_platforms() -> list[cl.Platform]:
    try:
        return cl.get_platforms()
    except cl.LogicError:  # how the loader reports that it found no runtime
        return []


@opencl_errors()
def installed_devices() -> dict[str, cl.Device]:
    """Every OpenCL device, by its `opencl:P.D` name."""
    found = {
        f"opencl:{p}.{d}": device
        for p, platform in enumerate(installed_platforms())
        for d, device in enumerate(platform.get_devices())
    }
    if not found:
        raise OpenCLError(
            "no OpenCL runtime was found: run `quadir setup` to install one for the CPU, "
            "or use the numpy device"
        )
    return found


def find_device(name: str) -> cl.Device:
    """The device that `opencl` or `opencl:P.D` means."""
    if not re.fullmatch(r"opencl(:\d+\.\d+)?", name):
        raise ValueError(f"expected opencl or opencl:PLATFORM.DEVICE, as opencl:0.0, got {name!r}")
    found = installed_devices()
    if name == "opencl":
        # An FPGA's runtime, of type ACCELERATOR, cannot compile OpenCL C, so it comes last.
        return max(found.values(), key=lambda d: d.type & (cl.device_type.GPU | cl.device_type.CPU))
    if name not in found:
        choices = ", ".join(f"{key} ({device.name.strip()})" for key, device in found.items())
        raise ValueError(f"there is no device {name}: choose from {choices}")
    return found[name]


def describe(device: cl.Device) -> str:
    return (
        f"{device.name.strip()}, {device.max_compute_units} compute units "
        f"({device.platform.name.strip()})"
    )


def _has_vbmi() -> bool:
    return "AVX512_ICL" in np.show_config("dicts").get("SIMD Extensions", {}).get("found", ())


class Runtime:
    """One device's context and programs, shared by everything that opens that device."""

    def __init__(self, device: cl.Device) -> None:
        self.device = device
        self.context = cl.Context([device])
        self.is_cpu = bool(device.type & cl.device_type.CPU)
        self.has_float64 = "cl_khr_fp64" in device.extensions.split()
        # AVX-512 VBMI. A CPU that shares our memory is the one that NumPy has examined.
        self.permutes_bytes = self.is_cpu and bool(device.host_unified_memory) and _has_vbmi()
        self._programs: dict[tuple, cl.Program] = {}
        self._building = threading.Lock()
        self._per_thread = threading.local()

    def queue(self) -> cl.CommandQueue:
        """A new in-order queue whose events carry times."""
        return cl.CommandQueue(
            self.context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )

    def kernel(self, package: str, files: str, name: str, **defines: object) -> cl.Kernel:
        """A kernel of a package's `files`, as in "a.cl b.cl", built once for each set of macros.

        A kernel holds its arguments, so each thread gets its own. Pass them all at every launch.
        """
        options = tuple(f"-D{macro}={value}" for macro, value in sorted(defines.items()))
        key = (package, files, options)
        with self._building:
            if key not in self._programs:
                folder = resources.files(package)
                source = "".join((folder / file).read_text("utf-8") for file in files.split())
                # Intel's compiler reports its successes, which PyOpenCL would pass on as warnings.
                with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                    self._programs[key] = cl.Program(self.context, source).build(["-w", *options])
        kernels = vars(self._per_thread)
        if (label := repr((key, name))) not in kernels:
            kernels[label] = cl.Kernel(self._programs[key], name)
        return kernels[label]

    def grid(self, items: int, groups: int = 1) -> tuple[tuple[int, int], tuple[int, int]]:
        """Global and local sizes for at least `items` by `groups` work-items.

        The local size is fixed, since a CPU runtime compiles a kernel again for each one.
        """
        local = 1 if self.is_cpu else min(128, self.device.max_work_group_size)
        return (-(-items // local) * local, groups), (local, 1)

    def constant(self, array: NDArray) -> cl.Buffer:
        """A read-only copy of an array in device memory."""
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self.context, flags, hostbuf=np.ascontiguousarray(array))


@functools.cache
def runtime_for(device: cl.Device) -> Runtime:
    return Runtime(device)
