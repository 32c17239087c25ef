"""The `opencl` device: OpenCL C kernels on a CPU or GPU, through PyOpenCL."""

from quadir_sim.tools import prepare_opencl

# The loader reads its list of runtimes once, so this comes before any import of PyOpenCL.
prepare_opencl()
