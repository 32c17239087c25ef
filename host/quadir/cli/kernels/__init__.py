"""What `generate`, `pack`, `simulate` and `profile` need to know of each kernel.

Each kernel is a module here with:

- `add_arguments(group)`, for the options that no other kernel has;
- `design(args) -> (KernelParams, Outcome)`, which works with or without `args.inputs`;
- `workload(args) -> Workload`, on example data when there is no input.
"""

import argparse
from abc import ABC, abstractmethod
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from numpy.typing import NDArray

from quadir.cli.outcome import Outcome
from quadir.devices.base import Device
from quadir_hw.kernel import KernelParams
from quadir_hw.link import Request

KERNELS = ("weighted_sum", "reconstruct", "spmv")


class Traffic(NamedTuple):
    """A job as packets. `meaning` says, ready for JSON, how replies become the user's numbers."""

    requests: list[Request]
    replies: list[NDArray[Any]]
    meaning: dict[str, Any]


class Workload(ABC):
    """One job on the user's input, and the bitstream that suits it."""

    params: KernelParams
    description: Outcome  # what was read, and how it was coded

    @abstractmethod
    def compute(self, device: Device) -> NDArray[Any]:
        """The results, one entry or row per row of the input. Equal on every device."""

    @abstractmethod
    def rate(self, device: Device) -> Outcome:
        """How busy the gateware was in the `compute` that `device` has just run."""

    @abstractmethod
    def traffic(self) -> Traffic:
        """The requests for `params`, and the replies that the golden model expects."""

    @abstractmethod
    def profile(self, device: Device) -> Outcome:
        """Time the job on `device`, and check the results that were timed."""


def kernel_module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def add_kernel_arguments(parser: argparse.ArgumentParser, kernels: tuple[str, ...]) -> None:
    parser.add_argument(
        "--kernel", choices=kernels, default=kernels[0], type=lambda name: name.replace("-", "_")
    )
    parser.add_argument(
        "--port-bits", type=int, default=512, metavar="N", help="stream width, 32 to 512 (512)"
    )
    for name in kernels:
        kernel_module(name).add_arguments(parser.add_argument_group(f"--kernel {name}"))
