"""How good a selector's picks were, by label and by time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadir.selection.labels import Labels
from quadir.selection.models import Selector
from quadir_hw.spmv.job import FORMATS

NEAR = 1.05
ALWAYS_CSR, SECOND_RUN = "always CSR", "second timing run"

Picks = NDArray[np.intp]


def slowdowns(labels: Labels, picks: Picks) -> NDArray[np.float64]:
    """Time with each pick over the best format's. A refused pick runs as CSR."""
    every = labels.slowdowns
    picked = every[np.arange(len(picks)), picks]
    return np.where(np.isfinite(picked), picked, every[:, FORMATS.index("csr")])


def score(labels: Labels, picks: Picks) -> dict[str, Any]:
    ratios, winners = slowdowns(labels, picks), labels.seconds.argmin(axis=1)
    formats = {}
    for place, format in enumerate(FORMATS):
        won, picked = winners == place, picks == place
        formats[format] = {
            "fastest": int(won.sum()),
            "recall": float(picked[won].mean()) if won.any() else None,
            "precision": float(won[picked].mean()) if picked.any() else None,
        }
    return {
        "within_5_percent": float(np.mean(ratios <= NEAR)),
        "strict": float(np.mean(picks == winners)),
        "slowdown": float(np.exp(np.log(ratios).mean())),
        "worst_slowdown": float(ratios.max()),
        "formats": formats,
    }


def all_picks(labels: Labels, selectors: Mapping[str, Selector]) -> dict[str, Picks]:
    """Each selector's picks on held-out labels, between a floor and the ceiling that noise sets."""
    return {
        ALWAYS_CSR: np.full(len(labels), FORMATS.index("csr")),
        **{name: selector.picks(labels) for name, selector in selectors.items()},
        SECOND_RUN: labels.seconds_again.argmin(axis=1),
    }


def tables(labels: Labels, picks: Mapping[str, Picks]) -> dict[str, dict[str, Any]]:
    """Scores on all the labels, and on those of real parents alone if there are any."""
    groups = {"all": np.ones(len(labels), bool), "from real": labels.origins != "generated"}
    found = {}
    for group, rows in groups.items():
        if rows.any():
            some = labels[rows]
            found[group] = {
                "matrices": len(some),
                "parents": len(set(some.parents)),
                "selectors": {name: score(some, each[rows]) for name, each in picks.items()},
            }
    return found


def speedups(labels: Labels, picks: Picks, baseline: Picks) -> NDArray[np.float64]:
    """The baseline's time over the picks', on the matrices where the two disagree."""
    return (slowdowns(labels, baseline) / slowdowns(labels, picks))[picks != baseline]
