"""The `fpga:FILE` device: a kernel on a PCIe card, through PyOpenCL and the vendor's runtime."""

# Its import adds our OpenCL runtime to the loader's list, which PyOpenCL reads only once.
import quadir.devices.opencl  # noqa: F401
