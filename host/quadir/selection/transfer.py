"""What labels from a new device buy: evolving a selector, against training it from scratch."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from quadir import progress
from quadir.selection.labels import Labels
from quadir.selection.models import EVOLVEMENTS, Selector
from quadir.selection.scores import score

_DIVISORS = (16, 8, 4, 2, 1)


def transfer_curves(selector: Selector, labels: Labels, device: str) -> Iterator[dict[str, Any]]:
    """A record for each method and share of the new labels, scored on those held out."""
    training, held_out = labels.training, labels.held_out

    def record(method: str, count: int, seconds: float, trained: Selector) -> dict[str, Any]:
        scores = score(held_out, trained.picks(held_out))
        del scores["formats"]
        return {"method": method, "labels": count, "seconds": seconds, **scores}

    yield record("unchanged", 0, 0.0, selector)
    methods = {"from scratch": selector.fit}
    if selector.kind != "tree":
        methods |= {how: partial(selector.evolve, how=how) for how in EVOLVEMENTS}
    for count in sorted({max(1, len(training) // divisor) for divisor in _DIVISORS}):
        progress.step(f"Retraining the {selector.kind} selector on {count:,} labels")
        for method, train in methods.items():
            start = time.perf_counter()
            trained = train(training[:count], device)
            yield record(method, count, time.perf_counter() - start, trained)
