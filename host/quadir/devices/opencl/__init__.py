"""The `opencl` device: OpenCL C kernels on a CPU or GPU, through PyOpenCL."""

import os
import sys

from quadir_sim.tools import prepare_opencl

# The loader reads its list of runtimes once, so this comes before any import of PyOpenCL.
prepare_opencl()

# Linux often wakes two of PoCL's threads on one core, which halves the speed of a short kernel.
# PoCL pins them to cores 0, 1, ..., so a process that was given only some cores is left alone.
if sys.platform == "linux" and len(os.sched_getaffinity(0)) == os.cpu_count():
    os.environ.setdefault("POCL_AFFINITY", "1")
