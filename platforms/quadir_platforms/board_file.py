"""A user's board, described in a small TOML file. docs/planning.md lists the keys."""

import math
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from quadir_platforms.estimates.families import FABRICS
from quadir_platforms.flows import FLOWS, Board
from quadir_platforms.yosys import RESOURCES

FORMAT_VERSION = 1
MAX_BYTES = 1 << 16

_TEXTS = ("name", "base", "family", "flow", "part", "platform", "memory_bank")
_NUMBERS = ("format", "link_gb_per_second", "clock_mhz", "baud")
_NEEDED = ("family", "link_gb_per_second", "clock_mhz", "resources")
_CARD_FLOWS = tuple(flow for flow in FLOWS if flow != "uart")


def read_board(path: Path, find_base: Callable[[str], Board]) -> Board:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"a board file holds at most {MAX_BYTES} bytes")
        return _board(path, _checked(tomllib.loads(content.decode("utf-8-sig"))), find_base)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _board(path: Path, table: dict[str, Any], find_base: Callable[[str], Board]) -> Board:
    if "base" in table:
        board = find_base(table["base"])
    elif missing := [key for key in _NEEDED if key not in table]:
        raise ValueError(f"give {', '.join(missing)}, or a base board to take them from")
    else:
        blank: dict[str, Any] = dict.fromkeys(("name", "title", "part", "family", "flow"), "")
        board = Board(**blank, resources={}, link_rate=0, link_source="", clock_mhz=0, checked="")
    if board.baud and (fixed := table.keys() & {"clock_mhz", "flow", "part", "platform"}):
        raise ValueError(f"{min(fixed)} comes from the class of the base, {board.platform}")
    if "baud" in table:
        from quadir_platforms.uart_boards import with_baud

        board = with_baud(board, round(table["baud"]))
    if "link_gb_per_second" in table:
        rate = 1e9 * table["link_gb_per_second"]
        board = replace(board, link_rate=rate, link_source=f"from {path.name}")
    name = table.get("name", re.sub(r"\W", "_", path.stem))
    own = {key: table[key] for key in (*_TEXTS[2:], "clock_mhz") if key in table}
    resources = {**board.resources, **table.get("resources", {})}
    if missing := [key for key in ("luts", "dsps", "block_rams") if key not in resources]:
        raise ValueError(f"give {', '.join(missing)} under [resources]")
    checked = "your own description: not checked"
    return replace(board, name=name, title=name, resources=resources, checked=checked, **own)


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    resources = table.get("resources", {})
    if not isinstance(resources, dict):
        raise ValueError(f"resources must be a table, got {resources!r}")
    _require_known(table, (*_TEXTS, *_NUMBERS, "resources"))
    _require_known(resources, RESOURCES)
    for key, value in table.items():
        if key in _TEXTS and not isinstance(value, str):
            raise ValueError(f"{key} must be text in quotes, got {value!r}")
        if key in _NUMBERS and not (type(value) in (int, float) and 0 < value < math.inf):
            raise ValueError(f"{key} must be a number above 0, got {value!r}")
    for key, value in resources.items():
        if type(value) is not int or value < 0:
            raise ValueError(f"{key} must be a whole number from 0 up, got {value!r}")
    for key, choices in (("format", [FORMAT_VERSION]), ("family", FABRICS), ("flow", _CARD_FLOWS)):
        if key in table and table[key] not in choices:
            raise ValueError(
                f"{key} must be one of {', '.join(map(str, choices))}, got {table[key]!r}"
            )
    if not re.fullmatch(r"\w[\w .-]*", table.get("name", "board")):
        raise ValueError(f"name must be letters, digits, spaces, '.' or '-', got {table['name']!r}")
    if table.get("base", "").lower().endswith(".toml"):
        raise ValueError("base must be a board's name or module:Class, not another file")
    return table


def _require_known(table: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    if unknown := table.keys() - keys:
        raise ValueError(f"unknown key {min(unknown)!r}; the keys here are {', '.join(keys)}")
