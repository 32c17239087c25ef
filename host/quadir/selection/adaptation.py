"""Tunes the default selector to one device, for every later `format="auto"` on it."""

from pathlib import Path
from typing import Any

from quadir.selection.labels import Labels
from quadir.selection.library import DEFAULT_KIND, adapted_path, find_selector
from quadir.selection.scores import all_picks, tables

LEAST_LABELS = 50
_METHOD = "continuous"


def adapt(labels: Labels, device: str) -> tuple[Path, dict[str, Any]]:
    """Store the better of the shipped and the adapted selector, as the held-out labels judge."""
    shipped, held_out = find_selector(DEFAULT_KIND, None), labels.held_out
    selectors = {"shipped": shipped, "adapted": shipped.evolve(labels.training, device, _METHOD)}
    scores = tables(held_out, all_picks(held_out, selectors))["all"]
    kept = min(reversed(selectors), key=lambda name: scores["selectors"][name]["slowdown"])
    selectors[kept].save(path := adapted_path(device))
    return path, {"kept": kept, "held_out": scores}
