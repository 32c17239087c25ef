"""Numba's compiler, with a cache that processes can fill at the same time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _LockedCache(FunctionCache):
    """Numba numbers a function's files in an index that it does not lock.

    Two processes that saved at once could leave one signature with another's machine code.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()  # slow the first time, and no one need wait for it
        with self._lock():
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with self._lock():
            super().save_overload(sig, data)

    def _lock(self) -> FileLock:
        return FileLock(Path(self.cache_path, "numba.lock"), mode=0o666)  # users may share it


def jit(**options: Any) -> Callable[[Function], Function]:
    """As `numba.njit(cache=True, **options)`."""

    def compile_lazily(function: Function) -> Function:
        dispatcher: Any = numba.njit(**options)(function)
        dispatcher._cache = _LockedCache(function)
        return dispatcher

    return compile_lazily
