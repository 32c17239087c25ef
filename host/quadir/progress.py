"""Progress bars for long steps. They show only inside `shown()`, so library calls stay silent."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_shown = ContextVar("progress_shown", default=False)


@contextmanager
def shown(visible: bool = True) -> Iterator[None]:
    token = _shown.set(visible)
    try:
        yield
    finally:
        _shown.reset(token)


def step(description: str) -> None:
    """Announce a step of a long command, on standard error."""
    if _shown.get():
        print(f"{description}...", file=sys.stderr, flush=True)


def bar(description: str, total: int | None = None, unit: str = "step") -> tqdm:
    """A bar on standard error that appears after a second, if that is a terminal."""
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit != "step",
        delay=1,
        leave=False,
        disable=None if _shown.get() else True,
    )
