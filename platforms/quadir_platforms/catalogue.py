"""Every board by name: the cards, boards with a UART, and users' own."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path

from quadir_platforms.cards import CARDS
from quadir_platforms.flows import Board

# The usual model of a board that comes in several, and names in common use.
ALIASES = {
    "arty_a7": "arty_a7_35",
    "arty_s7": "arty_s7_50",
    "cmod_a7": "cmod_a7_35",
    "ecpix5": "ecpix5_85",
    "nexys4": "nexys4ddr",
    "ulx3s": "ulx3s_85f",
    "versa": "versa_ecp5",
}


def list_boards() -> list[Board]:
    from quadir_platforms.uart_boards import packaged_boards

    return [*CARDS.values(), *packaged_boards()]


def find_board(name: str) -> Board:
    """A name from `list_boards` or `ALIASES`, an Amaranth `module:Class`, or a TOML file."""
    if name.lower().endswith(".toml"):
        from quadir_platforms.board_file import read_board

        return read_board(Path(name), find_board)
    if card := _lookup(name, CARDS):
        return CARDS[card]
    from quadir_platforms.uart_boards import packaged_platforms, uart_board

    if ":" in name:
        known = {spec: short for short, spec in packaged_platforms().items()}
        return uart_board(name, known.get(name))
    specs = packaged_platforms()
    if found := _lookup(name, ALIASES | specs):
        found = ALIASES.get(found, found)
        return uart_board(specs[found], found)
    names = [*CARDS, *ALIASES, *specs]
    close = [known for known in names if name.lower() in known.split("_")][:3]
    close = close or difflib.get_close_matches(name.lower(), names)
    hint = f"did you mean {' or '.join(close)}? " if close else ""
    raise ValueError(f"unknown board {name!r}; {hint}`quadir boards` lists them")


def _lookup(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that differs from `name` only in case and punctuation."""

    def plain(text: str) -> str:
        return re.sub(r"[\s_-]", "", text.lower())

    return next((known for known in names if plain(known) == plain(name)), None)
