"""The kernels by name, and how to ask a design which one it is."""

from quadir_hw.kernel import KernelParams
from quadir_hw.link import Link, LinkError
from quadir_hw.packet import Command, KernelError, make_request, read_status
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.weighted_sum.params import WeightedSumParams

KERNELS: dict[str, type[KernelParams]] = {
    params.kernel: params for params in (WeightedSumParams, ReconstructParams, SpmvParams)
}


def identify(link: Link) -> KernelParams:
    """The parameters of the design behind `link`. Tables that it holds stay loaded."""
    (reply,) = link.exchange([make_request(Command.IDENTIFY)])
    status = read_status(reply)
    if status.error:
        raise KernelError(status.error)
    if status.kernel not in KERNELS:
        raise LinkError(f"the design's kernel is {status.kernel!r}, not one of {list(KERNELS)}")
    try:
        return KERNELS[status.kernel].from_identity(status.identity)
    except ValueError as error:
        raise LinkError(f"the design reports impossible parameters: {error}") from error
