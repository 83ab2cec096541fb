"""Heavy stages as rows that can be solved in any order, here or on other machines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol

from recaudit.core.arrays import Arrays
from recaudit.core.progress import Tick, within


class Solver(Protocol):
    """Each row's answer depends on that row alone, so it is the same however rows are split."""

    name: ClassVar[str]
    """Stored with queued shards, so it never changes."""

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
