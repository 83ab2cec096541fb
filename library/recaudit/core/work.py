"""Heavy stages as rows that can be solved in any order, here or on other machines."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

from recaudit.core.arrays import Arrays
from recaudit.core.cores import thread_count
from recaudit.core.progress import Tick, within

Task = TypeVar("Task")
Result = TypeVar("Result")
_pool = threading.local()


class Solver(Protocol):
    """Each row's answer depends on that row alone, so it is the same however rows are split."""

    @property
    def arguments(self) -> Arrays:
        """What the class takes to make an equal solver."""

    def solve(self, part: Arrays, tick: Tick) -> Arrays: ...


@dataclass(frozen=True)
class Work:
    solver: Solver
    rows: int
    part: Callable[[slice], Arrays]
    seconds_per_row: float
    """A rough guess for one core, from sizes alone."""
    fewest_rows: int
    """Fewer would not repay making the solver."""
    most_rows: int
    """More would hold too much memory."""


Runner = Callable[[Work, Tick], Iterator[tuple[slice, Arrays]]]
"""Yields the answers for consecutive slices of the rows, in order."""


def run_here(work: Work, tick: Tick) -> Iterator[tuple[slice, Arrays]]:
    for rows in split(work.rows, work.most_rows):
        yield (
            rows,
            work.solver.solve(work.part(rows), within(tick, rows.start / work.rows, rows.stop / work.rows)),
        )


def split(rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def pool_size() -> int:
    """How many threads of `map_in_order` share the cores, this one included."""
    return getattr(_pool, "size", 1)


def map_in_order(work: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> Iterator[Result]:
    """Like `Executor.map`, but it takes a task only when there is nearly a thread for it."""
    if thread_count() == 1:
        # Even a pool of one works beside its caller, which makes the tasks and takes the results.
        yield from map(work, tasks)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_pool, "size", threads * pool_size()))
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
