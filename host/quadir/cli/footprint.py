"""How much of a chip a kernel takes, for the reports of commands that name no board."""

from functools import partial

from quadir.cli.outcome import Outcome
from quadir.reports.charts import draw_bars
from quadir.reports.page import Chart
from quadir_hw.kernel import KernelParams
from quadir_platforms.cards import CARDS
from quadir_platforms.estimates import estimate
from quadir_platforms.fitting import NAMES

REFERENCE_CARD = CARDS["alveo_u50"]


def describe_footprint(params: KernelParams) -> Outcome:
    used, card = estimate(params, REFERENCE_CARD.family), REFERENCE_CARD
    shares = {"share": [100 * used[name] / card.resources[name] for name in used]}
    names = [f"{count:,} {NAMES[name]}" for name, count in used.items()]
    draw = partial(draw_bars, names, shares, f"% of an {card.title}")
    caption = "The kernel alone, estimated for UltraScale+. The build command gives Yosys's count."
    report = {"estimated_resources": {"family": card.family, **used}}
    return Outcome(report, charts=[Chart("Resources", "projected", caption, draw)])
