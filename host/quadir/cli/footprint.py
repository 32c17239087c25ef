"""How much of a chip a kernel takes, for the reports of commands that name no board."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from quadir.cli.outcome import Outcome
from quadir.reports.charts import draw_bars
from quadir.reports.page import Chart
from quadir_hw.kernel import KernelParams
from quadir_platforms.cards import CARDS
from quadir_platforms.estimates import estimate
from quadir_platforms.fitting import NAMES
from quadir_platforms.flows import Board

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REFERENCE_CARD = CARDS["alveo_u50"]


def draw_use(used: Mapping[str, int], board: Board) -> Figure:
    """Each resource as a share of the board's chip."""
    present = [name for name in used if board.resources.get(name)]
    shares = {"share": [100 * used[name] / board.resources[name] for name in present]}
    names = [f"{used[name]:,} {NAMES[name]}" for name in present]
    return draw_bars(names, shares, f"% of the chip on the {board.title}")


def describe_footprint(params: KernelParams) -> Outcome:
    used, card = estimate(params, REFERENCE_CARD.family), REFERENCE_CARD
    draw = partial(draw_use, used, card)
    caption = "The kernel alone, estimated for UltraScale+. `quadir build` gives Yosys's own count."
    report = {"estimated_resources": {"family": card.family, **used}}
    return Outcome(report, charts=[Chart("Resources", "projected", caption, draw)])
