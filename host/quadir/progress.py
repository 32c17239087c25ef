"""Progress bars for long steps. They show only inside `shown()`, so library calls stay silent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_shown = ContextVar("progress_shown", default=False)


@contextmanager
def shown() -> Iterator[None]:
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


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
