"""`--plan FILE`: the choice of `quadir plan`, as the options and kernel that it stands for."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

from quadir_hw.catalogue import KERNELS
from quadir_hw.kernel import KernelParams

FORMAT_VERSION = 1
MAX_BYTES = 1 << 20
# The options that a plan may set, with the type of each.
OPTIONS = {
    **dict.fromkeys(("bits", "window_bits", "max_rank", "seed"), int),
    **dict.fromkeys(("port_bits", "vectors", "table_bits", "multipliers"), int),
    **dict.fromkeys(("kernel", "effort", "standardize", "column_weights", "weights"), str),
}
# These have a default, so a value that equals it may not have been given.
_DEFAULTS = {"kernel": "weighted_sum", "port_bits": 512}
# These would make another codec, so they conflict with a plan that left them out.
_UNSET = dict.fromkeys(("snr", "codec", "max_rank", "standardize", "column_weights"))


class StoredPlan(NamedTuple):
    board: str
    options: dict[str, Any]
    params: KernelParams


def add_plan_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plan", type=Path, metavar="FILE", help="the plan.json of `quadir plan`")


def read_plan(path: Path) -> StoredPlan:
    path = path / "plan.json" if path.is_dir() else path
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    try:
        plan = json.loads(content)
        if plan["format"] != FORMAT_VERSION:
            raise ValueError(f"its format is {plan['format']!r}, not {FORMAT_VERSION}")
        for name, value in plan["options"].items():
            if type(value) is not OPTIONS[name]:
                raise ValueError(f"{name} cannot be {value!r}")
        params = KERNELS[plan["gateware"]["kernel"]](**plan["gateware"]["parameters"])
        return StoredPlan(str(plan["board_argument"]), plan["options"], params)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a plan from `quadir plan`: {cause}") from None


def apply_plan(args: argparse.Namespace) -> StoredPlan | None:
    """Set the options that `--plan` chose. One that was given another value is refused."""
    if vars(args).get("plan") is None:
        return None
    plan = read_plan(args.plan)
    for name, value in (_UNSET | plan.options).items():
        given = vars(args).get(name)
        if given in (None, _DEFAULTS.get(name)):
            setattr(args, name, value)
        elif given != value and name != "weights":
            raise ValueError(f"--{name.replace('_', '-')} {given} conflicts with {args.plan}")
    return plan
