"""Runs kernels that release the GIL on all allowed cores."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401 - SciPy has its own BLAS, which must be loaded to be limited.
from threadpoolctl import ThreadpoolController

from recaudit.core.cores import thread_count
from recaudit.core.progress import Tick, no_tick
from recaudit.core.work import pool_size, split

Result = TypeVar("Result")


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def single_threaded_blas() -> Any:
    """A context in which BLAS results do not depend on the number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


def map_blocks(
    work: Callable[[slice], Result], total: int, block: int, tick: Tick = no_tick
) -> Iterator[Result]:
    """Yields `work` of consecutive slices of `range(total)` in order, holding few results at a time."""
    threads = -(-thread_count() // pool_size())
    if threads == 1 or total <= block:
        with single_threaded_blas():
            for rows in split(total, block):
                yield work(rows)
                tick(rows.stop / total)
        return
    pending: deque[tuple[int, Future[Result]]] = deque()
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        for start in range(0, total, block):
            stop = min(start + block, total)
            pending.append((stop, pool.submit(work, slice(start, stop))))
            while pending and (len(pending) > 2 * threads or stop == total):
                done, future = pending.popleft()
                yield future.result()
                tick(done / total)
