"""Row-wise work on Dask: lazily over Dask arrays, or block by block through a scheduler."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from numpy.typing import DTypeLike

Block = TypeVar("Block")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 120


def is_dask_array(rows: object) -> bool:
    return hasattr(rows, "__dask_graph__") and hasattr(rows, "map_blocks")


def _apply(block: Block, function: Callable[[Block], Result]) -> Result:
    return function(block)


def map_rows(
    function: Callable[[Any], Any], rows: Any, row_shape: tuple[int, ...], dtype: DTypeLike
) -> Any:
    """Lazily apply `function` to each run of whole rows; it gives `row_shape` values per row."""
    import dask
    import numpy as np

    if rows.ndim != 2:
        raise ValueError(f"expected a 2-D array of rows, got shape {rows.shape}")
    whole = rows.rechunk({1: -1})
    return whole.map_blocks(
        _apply,
        # One task holds the function, so that its codec reaches each worker once.
        dask.delayed(function, traverse=False),
        chunks=(whole.chunks[0], *((size,) for size in row_shape)),
        drop_axis=None if row_shape else 1,
        meta=np.empty((0, *row_shape), dtype),
    )


def map_overlapped(
    function: Callable[[Block], Result], blocks: Iterable[Block]
) -> Generator[Result, None, None]:
    """`map`, two blocks at a time, so that one's serial steps run beside the other's work."""
    from threadpoolctl import threadpool_limits

    # Idle BLAS threads would spin on the cores that the other block needs.
    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        pending: deque[Future[Result]] = deque()
        for block in blocks:
            pending.append(pool.submit(function, block))
            if len(pending) > 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_blocks(
    function: Callable[[Block], Result], blocks: Iterable[Block], scheduler: str | None
) -> Generator[Result, None, None]:
    """`map`, in order, here or on the workers of the Dask scheduler at an address.

    Blocks travel inside their tasks, so workers need no shared disk, and the scheduler can run a
    lost worker's tasks again. Only a few are in flight at once.
    """
    if scheduler is None:
        yield from map(function, blocks)
        return
    try:
        from distributed import CancelledError, Client, KilledWorker
    except ImportError:
        raise RuntimeError("--scheduler needs Dask: install Quadir's `dask` extra") from None
    import dask

    quiet = dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"})
    with quiet, Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:

        def result(future: Any) -> Result:
            while True:
                try:
                    return future.result(timeout=WORKER_WAIT_SECONDS)
                except TimeoutError:
                    if not client.nthreads():
                        raise RuntimeError(f"the scheduler {scheduler} has no workers") from None
                except CancelledError:
                    raise RuntimeError(f"lost the scheduler {scheduler}") from None
                except KilledWorker as error:
                    raise RuntimeError(f"Dask workers kept dying on one block: {error}") from None

        shared = client.submit(lambda: function, pure=False)
        pending: deque[Any] = deque()
        for block in blocks:
            pending.append(client.submit(_apply, block, shared, pure=False))
            if len(pending) > 2 * sum(client.nthreads().values()):
                yield result(pending.popleft())
        while pending:
            yield result(pending.popleft())
