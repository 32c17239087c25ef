"""The search for the shortest code that reaches a target SNR."""

from collections.abc import Callable

import numpy as np


def fewest_bytes(
    measure: Callable[[int], float], target: float, forecast: np.ndarray
) -> tuple[int, float]:
    """A length that reaches `target` where one byte less does not, and its SNR.

    Each `measure(length)` is a whole fit, so the lengths to try come from `forecast[length]`, a
    rising curve of expected SNR, corrected by what has been measured. If the longest length in
    `forecast` falls short, the result is the best that was measured.
    """
    short, enough = 0, len(forecast)
    measured = {0: 0.0}
    guess, misses = target, 0
    while enough - short > 1:
        length = int(np.clip(np.searchsorted(forecast, guess), short + 1, enough - 1))
        reached = measured[length] = measure(length)
        # Steps grow while all fall on one side, in case the curve is flatter than forecast.
        same_side = misses * (target - reached) > 0
        misses = 2 * misses if same_side else 1 if reached < target else -1
        short, enough = (length, enough) if reached < target else (short, length)
        guess = forecast[length] + (target - reached) * max(1, abs(misses) // 2)
        if short > 0 and enough < len(forecast):
            share = (target - measured[short]) / (measured[enough] - measured[short])
            share = 0.5 if abs(misses) > 2 else share
            guess = forecast[short] + share * (forecast[enough] - forecast[short])
    if enough == len(forecast):
        del measured[0]
        enough = max(measured, key=measured.__getitem__)
    return enough, measured[enough]
