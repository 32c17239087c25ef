"""Repeated timing of one call."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, SupportsInt, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Timing:
    """The seconds of each timed call, and how many values in all their results were wrong."""

    samples: tuple[float, ...]
    mismatches: int = 0

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def report(self, **amounts: float) -> dict[str, Any]:
        """Seconds, and a median rate for each amount: `rows=n` gives `rows_per_second`.

        `spread` is the range of the times as a share of their median.
        """
        fastest, slowest = min(self.samples), max(self.samples)
        return {
            **{f"{name}_per_second": amount / self.median for name, amount in amounts.items()},
            "seconds": {"median": self.median, "min": fastest, "max": slowest},
            "spread": (slowest - fastest) / self.median,
            "repeats": len(self.samples),
            "mismatches": self.mismatches,
        }


def measure(
    call: Callable[[], Result],
    repeats: int = 5,
    check: Callable[[Result], SupportsInt] | None = None,
) -> Timing:
    """Time `repeats` calls after one for warm-up. `check` counts a result's mismatches, untimed."""
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, got {repeats}")
    call()
    samples, mismatches = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        samples.append(time.perf_counter() - start)
        mismatches += int(check(result)) if check else 0
        del result
    return Timing(tuple(samples), mismatches)
