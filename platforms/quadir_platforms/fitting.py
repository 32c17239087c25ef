"""Whether a design fits a board, and what to shrink if it does not."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from quadir_hw.kernel import KernelParams
from quadir_hw.packet import WORD_BITS
from quadir_hw.shells.uart.protocol import ANSWER_BYTES, MEMORY_BEATS
from quadir_platforms.estimates.families import FABRICS
from quadir_platforms.estimates.kernels import kernel_parts
from quadir_platforms.estimates.parts import Parts, Ram
from quadir_platforms.flows import Board

CARD_SHARE = 0.75  # a vendor's own shell takes up to a quarter of the chip
LUT_SHARE = 0.9  # a fuller chip seldom routes
NAMES = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "dsps": "DSPs",
    "block_rams": "block RAMs",
    "ultra_rams": "UltraRAMs",
}

# Each parameter that can shrink, in order of preference, and its next smaller value.
_SMALLER: dict[str, Callable[[int], int]] = {
    "multipliers": lambda value: value // 2,
    # Smaller tiles and tables would slow a product more than fewer lanes do.
    **dict.fromkeys(("tile_columns", "table_entries"), lambda value: max(value // 2, 1024)),
    **dict.fromkeys(("port_bits", "lanes", "vectors", "max_rank"), lambda value: value // 2),
    **dict.fromkeys(("max_columns", "window_bits", "row_bytes"), lambda value: value // 2),
    "table_bits": lambda value: min(value, 18),
}
# They change the speed, but not which jobs a bitstream can run.
SPEED_ONLY = ("multipliers", "tile_columns", "table_entries", "port_bits", "lanes")
_CARD_QUEUE_BEATS = 1024


class FitError(ValueError):
    """The design needs more of the chip than there is."""


def can_estimate(board: Board) -> bool:
    return board.family in FABRICS and bool(board.resources)


def require_known_chip(board: Board) -> None:
    if not can_estimate(board):
        raise ValueError(f"the size of {board.name}'s chip is not known; give it in a TOML file")


@lru_cache(maxsize=4096)
def _needs(params: KernelParams, family: str, shell: str | None) -> dict[str, int]:
    parts = kernel_parts(params)
    if shell == "uart":
        _add_uart_shell(parts, params.port_bits)
    elif shell is not None:
        parts.rams[Ram(params.port_bits, _CARD_QUEUE_BEATS)] += 1
        parts.add(1000, gate=1000)
    return FABRICS[family].price(parts)


def _add_uart_shell(parts: Parts, port_bits: int) -> None:
    parts.rams[Ram(WORD_BITS, MEMORY_BEATS)] += port_bits // WORD_BITS
    parts.rams[Ram(8, ANSWER_BYTES)] += 1
    parts.selector(2 * port_bits // 8, 8)
    parts.add(550, gate=650, adder=250)


def needs(board: Board, params: KernelParams, *, kernel_only: bool = False) -> dict[str, int]:
    """The estimated resources of the kernel, with the shell that the board's flow adds."""
    return dict(_needs(params, board.family, None if kernel_only else board.flow))


def available(board: Board) -> dict[str, int]:
    """The resources that a design can count on."""
    shares = {"luts": LUT_SHARE} if board.baud else dict.fromkeys(board.resources, CARD_SHARE)
    return {name: int(total * shares.get(name, 1)) for name, total in board.resources.items()}


def shortfall(
    board: Board, params: KernelParams, *, kernel_only: bool = False
) -> dict[str, tuple[int, int]]:
    """For each resource that runs out, how much is needed and how much there is."""
    used, room = needs(board, params, kernel_only=kernel_only), available(board)
    # What UltraRAM cannot hold goes into block RAM, sixteen blocks for each.
    used["block_rams"] += 16 * max(0, used.pop("ultra_rams") - room.get("ultra_rams", 0))
    return {name: (n, room[name]) for name, n in used.items() if n > room.get(name, n)}


def describe_shortfall(short: dict[str, tuple[int, int]]) -> str:
    return " and ".join(f"{n:,} {NAMES[name]} of {room:,}" for name, (n, room) in short.items())


def shrink_to_fit(
    board: Board, params: KernelParams, free: Collection[str], *, kernel_only: bool = False
) -> KernelParams | None:
    """`params` with some of the `free` parameters halved until it fits, if it ever does."""

    def excess(candidate: KernelParams) -> float:
        short = shortfall(board, candidate, kernel_only=kernel_only)
        return sum(n / max(room, 1) - 1 for n, room in short.values())

    original = params
    while excess(params):
        if not (smaller := list(_smaller(params, free))):
            return None
        params = min(smaller, key=excess)
    # Steps that made no difference in the end are taken back.
    for name in reversed(_SMALLER):
        while (value := getattr(params, name, 0)) < getattr(original, name, 0):
            larger = _changed(params, name, min(2 * value, getattr(original, name)))
            if larger is None or excess(larger):
                break
            params = larger
    return params


def require_fit(board: Board, params: KernelParams, *, kernel_only: bool = False) -> None:
    if not (short := shortfall(board, params, kernel_only=kernel_only)):
        return
    singles = (shrink_to_fit(board, params, [name], kernel_only=kernel_only) for name in _SMALLER)
    ways = list(filter(None, singles))
    if not ways and (
        all_at_once := shrink_to_fit(board, params, _SMALLER, kernel_only=kernel_only)
    ):
        ways = [all_at_once]
    remedies = dict.fromkeys(describe_changes(params, way) for way in ways)
    advice = f"it would fit with {', or with '.join(remedies)}" if ways else "use a larger board"
    need = describe_shortfall(short)
    raise FitError(f"the design does not fit {board.name}: it needs about {need}; {advice}")


def describe_changes(before: KernelParams, after: KernelParams) -> str:
    """The options of `quadir build` that turn one into the other."""
    return " ".join(
        f"--bits {8 * value}" if name == "row_bytes" else f"--{name.replace('_', '-')} {value}"
        for name in _SMALLER
        if (value := getattr(after, name, 0)) != getattr(before, name, 0)
    )


def _smaller(params: KernelParams, free: Collection[str]) -> Iterator[KernelParams]:
    for name, step in _SMALLER.items():
        value = getattr(params, name, 0) if name in free else 0
        if 0 < step(value) < value and (smaller := _changed(params, name, step(value))):
            yield smaller


def _changed(params: KernelParams, name: str, value: int) -> KernelParams | None:
    changes: dict[str, Any] = {name: value}
    if name == "port_bits" and hasattr(params, "lanes"):
        changes["lanes"] = min(params.lanes, max(value, 64) // 16)
    with suppress(ValueError):
        return replace(params, **changes)
    return None
