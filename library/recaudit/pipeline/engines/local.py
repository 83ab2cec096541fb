"""The engine of this machine's threads and scratch, which other engines build on."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, product
from pathlib import Path
from typing import Any

import pyarrow as pa

from recaudit.core.arrays import Arrays
from recaudit.core.cores import thread_count
from recaudit.core.progress import Counted, Progress, Tick, no_progress
from recaudit.core.work import Runner, Work, map_in_order, run_here
from recaudit.inputs.formats.sources import Source, Sources
from recaudit.pipeline.engines.bins import Division, Piece
from recaudit.pipeline.engines.spool import Spool
from recaudit.pipeline.engines.steps import Answer, Part, Partitions, Step, Workplace
from recaudit.pipeline.sizing import estimated_rows, partitions_at_once


class Engine:
    always_splits = False
    """Otherwise a small audit stays in this process."""

    def __init__(self, scratch: Path | None = None) -> None:
        self.scratch = scratch
        """Default: the system's temporary folder."""

    def partitions(self, scratch: Path, progress: Progress) -> Partitions:
        return LocalPartitions(scratch, progress, self.solve)

    def solve(self, work: Work, tick: Tick) -> Iterator[tuple[slice, Arrays]]:
        return run_here(work, tick)

    def rows_in(self, source: Source) -> int:
        return estimated_rows(source)

    def collected(self, sources: Sources) -> Sources:
        """The same sources, in a form that this process can read."""
        return sources


def threads_at_once() -> int:
    return min(thread_count(), partitions_at_once())


@dataclass
class LocalPartitions:
    scratch: Path
    progress: Progress = no_progress
    run: Runner = run_here
    is_whole: bool = False
    """All users will be one partition, and so may as well stay in memory."""
    _read: list[Spool] = field(default_factory=list)
    _division: Division = Division(1, 1)  # noqa: RUF009
    _states: list[Spool] = field(default_factory=list)

    @classmethod
    def holding(cls, state: Any, scratch: Path) -> "LocalPartitions":
        (spool := Spool(scratch, is_small=True)).keep([state])
        return cls(scratch, _states=[spool])

    def read(self, step: Step[Answer], parts: list[Part]) -> Iterator[Answer]:
        spools, done = [Spool(self.scratch, self.is_whole) for _ in parts], [0.0] * len(parts)
        self._read += spools

        def read_part(number: int) -> Answer:
            def advanced(stage: str, fraction: float) -> None:
                done[number] = fraction * parts[number].rows
                self.progress(stage, sum(done) / max(1, sum(part.rows for part in parts)))

            return step(parts[number], Workplace(self.scratch, spools[number].keep, advanced))

        return map_in_order(read_part, range(len(parts)), max(1, min(threads_at_once(), len(parts))))

    def divide(self, division: Division) -> None:
        self._division = division

    def map(self, step: Step[Answer], stage: str, advances: bool = False) -> Iterator[Answer]:
        count = self._division.count
        spools = [Spool(self.scratch, count == 1) for _ in range(count)]
        # A lone partition tells of its own stages, and may share out its heavy work.
        lent = (self.progress, self.run) if count == 1 else (no_progress, run_here)

        def run(number: int) -> Answer:
            state = (
                next(self._states[number].values_at(0)) if self._states else (number, self._pieces(number))
            )
            answer = step(state, Workplace(self.scratch, spools[number].keep, *lent))
            if advances and self._states:
                self._states[number].clear()
            return answer

        if count == 1:
            yield run(0)
        else:
            self.progress(stage, Counted(0, count))
            threads = min(threads_at_once(), count, self._division.most_at_once)
            for done, answer in enumerate(map_in_order(run, range(count), threads), 1):
                yield answer
                self.progress(stage, Counted(done, count))
        if advances:
            self.release()
            self._states = spools

    def _pieces(self, partition: int) -> Iterator[Piece]:
        for spool, number in product(self._read, self._division.bins_of(partition)):
            yield from chain.from_iterable(spool.values_at(number))

    def release(self) -> None:
        for spool in self._read + self._states:
            spool.clear()
        pa.default_memory_pool().release_unused()
