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

import numpy as np
from numpy.typing import NDArray

from quadir.cli import options
from quadir.cli.coding import add_codec_arguments
from quadir.cli.data import add_data_arguments
from quadir.cli.outcome import Outcome
from quadir.devices.base import Device
from quadir_hw.kernel import PORT_WIDTHS, KernelParams
from quadir_hw.link import Request

KERNELS = ("weighted_sum", "reconstruct", "spmv")


class Traffic(NamedTuple):
    """A job as packets. `meaning` says, ready for JSON, how replies become the user's numbers."""

    requests: list[Request]
    replies: list[NDArray[Any]]
    meaning: dict[str, Any]
    constants: dict[str, NDArray[np.float64]] | None = None  # scales and offsets


class Workload(ABC):
    """One job on the user's input, and the bitstream that suits it."""

    params: KernelParams
    description: Outcome  # what was read, and how it was coded

    @abstractmethod
    def compute(self, device: Device) -> NDArray[Any]:
        """The results, one entry or row per row of the input. Equal on every device."""

    def shortened(self, cycles: int) -> "Workload":
        """As much of the job as takes about this many clocks, if a part of it is a job."""
        return self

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
    group = parser.add_argument_group("kernel")
    group.add_argument(
        "--kernel", choices=kernels, default=kernels[0], type=lambda name: name.replace("-", "_")
    )
    group.add_argument(
        "--port-bits", type=int, default=512, metavar="N", help="stream width, 32 to 512 (512)"
    )
    for name in kernels:
        own = parser.add_argument_group(f"--kernel {name}")
        kernel_module(name).add_arguments(own)
        parser.set_defaults(**{f"{name}_options": own._group_actions})


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    """The input and options of a command that takes any kernel."""
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="rows, a file of codes or, for spmv, a sparse matrix",
    )
    options.add_weights(parser, "to score the rows with (one at random)")
    parser.add_argument("--rows", type=options.positive, metavar="N", help="how many rows to use")
    add_kernel_arguments(parser, KERNELS)
    add_codec_arguments(parser)
    add_data_arguments(parser)


def chosen_kernel(args: argparse.Namespace) -> ModuleType:
    """The module of `--kernel`. Options that cannot serve it are refused before any long work."""
    if args.port_bits not in PORT_WIDTHS:
        raise ValueError(f"port_bits must be one of {PORT_WIDTHS}, got {args.port_bits}")
    if args.kernel == "reconstruct" and args.weights is not None:
        raise ValueError("--weights does not apply to --kernel reconstruct")
    if vars(args).get("name") is not None:
        from quadir_hw.verilog import require_module_name

        require_module_name(args.name)
    for name in set(KERNELS) - {args.kernel}:
        for option in vars(args).get(f"{name}_options", ()):
            if getattr(args, option.dest) != option.default:
                raise ValueError(f"{option.option_strings[0]} needs --kernel {name}")
    return kernel_module(args.kernel)


def describe_kernel(params: KernelParams) -> Outcome:
    description = params.describe()
    settings = ", ".join(f"{name}={value}" for name, value in description["parameters"].items())
    return Outcome({"gateware": description}, [("Kernel", f"{params.kernel}: {settings}")])
