"""Tunes the default selector to one device, for every later `format="auto"` on it."""

from typing import Any

from quadir.selection.labels import Labels
from quadir.selection.library import DEFAULT_KIND, adapted_path, find_selector
from quadir.selection.scores import all_picks, tables

LEAST_LABELS = 50
_METHOD = "continuous"


def adapt(labels: Labels, device: str) -> dict[str, Any]:
    """Store an adapted selector, unless the shipped one does better on the held-out labels."""
    shipped, held_out = find_selector(DEFAULT_KIND, None)[0], labels.held_out
    selectors = {"shipped": shipped, "adapted": shipped.evolve(labels.training, device, _METHOD)}
    scores = tables(held_out, all_picks(held_out, selectors))["all"]
    kept = min(reversed(selectors), key=lambda name: scores["selectors"][name]["slowdown"])
    if kept == "adapted":
        selectors[kept].save(adapted_path(device))
    else:
        adapted_path(device).unlink(missing_ok=True)
    return {"kept": kept, "held_out": scores}
