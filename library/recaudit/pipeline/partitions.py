"""The users of an audit, in partitions that steps are mapped over. An engine decides where they run."""

import mmap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from recaudit.core.cores import thread_count
from recaudit.core.pickling import pickled, unpickled
from recaudit.core.progress import Counted, Tick
from recaudit.core.work import map_in_order
from recaudit.pipeline.sizing import partitions_at_once
from recaudit.pipeline.spare_memory import may_keep

Answer = TypeVar("Answer")
Advance = Callable[[Any], tuple[Any, Answer]]
"""From a partition's state, its next state and its answer."""


class Partitions(Protocol):
    """Steps, states and answers can be pickled. A step may be run twice, and must not change its input."""

    def advance(self, step: Advance[Answer], tick: Tick) -> Iterator[Answer]:
        """As `answers`, and replaces each partition's state. Every answer must be taken."""

    def answers(self, step: Callable[[Any], Answer], tick: Tick) -> Iterator[Answer]:
        """Each partition's answer in order, with few held at a time. States stay as they are."""


class OnePartition:
    """All users, in this process. Its steps tell of their own progress."""

    def __init__(self, state: Any) -> None:
        self._state = state

    def advance(self, step: Advance[Answer], tick: Tick) -> Iterator[Answer]:
        self._state, answer = step(self._state)
        yield answer

    def answers(self, step: Callable[[Any], Answer], tick: Tick) -> Iterator[Answer]:
        yield step(self._state)


Loaders = Sequence[Callable[[], Any]]
"""For each partition, what reads its first state from this machine's scratch."""


class OnDisk:
    """Partitions that wait in spare memory or a private scratch folder, and are worked on by threads."""

    def __init__(self, loaders: Loaders, folder: Path) -> None:
        self._loaders, self._folder = list(loaders), folder

    def advance(self, step: Advance[Answer], tick: Tick) -> Iterator[Answer]:
        def advance_one(number: int) -> Answer:
            state, answer = step(self._loaders[number]())
            self._loaders[number] = _put_by(state, self._folder / f"partition-{number}")
            return answer

        return self._map(advance_one, tick)

    def answers(self, step: Callable[[Any], Answer], tick: Tick) -> Iterator[Answer]:
        return self._map(lambda number: step(self._loaders[number]()), tick)

    def _map(self, work: Callable[[int], Answer], tick: Tick) -> Iterator[Answer]:
        count = len(self._loaders)
        tick(Counted(0, count))
        threads = min(thread_count(), partitions_at_once(), count)
        for done, answer in enumerate(map_in_order(work, range(count), threads), 1):
            yield answer
            tick(Counted(done, count))


def _put_by(state: Any, path: Path) -> Callable[[], Any]:
    """Returns what loads it."""

    def kept() -> Any:
        return state

    # The last state may still be mapped, so its file is replaced and not written over.
    path.unlink(missing_ok=True)
    blocks = pickled(state)
    if may_keep(kept, sum(map(len, blocks))):
        return kept
    with path.open("wb") as file:
        file.writelines(blocks)
    return partial(_load, path)


def _load(path: Path) -> Any:
    """Arrays are mapped, so a step pays only for those that it reads."""
    with path.open("rb") as file:
        return unpickled(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)))
