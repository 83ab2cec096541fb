"""The unit of work. A step is a record that `core.portable` can write, and a function of one input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.core.arrays import Arrays
from recaudit.core.progress import Progress, no_progress
from recaudit.core.work import Runner, Solver, run_here
from recaudit.inputs.formats.sources import Source
from recaudit.pipeline.engines.bins import Division
from recaudit.scoring.top_k import Ranker

Answer = TypeVar("Answer")
SOLVERS: dict[str, Callable[..., Solver]] = {kind.__name__: kind for kind in (Ranker, ExactSolver)}


@dataclass(frozen=True)
class Workplace:
    """What an engine lends a step."""

    scratch: Path
    keep: Callable[[list[Any]], None]
    """Takes rows for each bin from a step that reads, or a partition's next state as a list of one."""
    progress: Progress = no_progress
    run: Runner = run_here


Step = Callable[[Any, Workplace], Answer]
"""It may be run twice, and must not change its input."""


@dataclass(frozen=True)
class Part:
    """Some sources of a role that are read together."""

    role: str
    sources: list[Source]
    rows: int
    """A rough guess."""
    first_file: int = 0
    is_one_of_several: bool = False
    piece: int | None = None
    """Its number, if the source is a piece of a Spark DataFrame."""


class Partitions(Protocol):
    """One audit's users. Answers come in order, with few held at a time, and every one must be taken."""

    def read(self, step: Step[Answer], parts: list[Part]) -> Iterator[Answer]:
        """Runs the step on each part, and holds on to the rows that it keeps."""

    def divide(self, division: Division) -> None:
        """Each partition's state is now its number and the pieces in its bins."""

    def map(self, step: Step[Answer], stage: str, advances: bool = False) -> Iterator[Answer]:
        """Runs the step on each partition's state. If it `advances`, what it keeps is the next state."""

    def release(self) -> None:
        """No more steps will be run."""


@dataclass(frozen=True)
class Solve:
    """The step for heavy work that does not go by partitions: pairs, and a small audit's ranking."""

    name: str
    arguments: Arrays

    @classmethod
    def of(cls, solver: Solver) -> "Solve":
        step = cls(type(solver).__name__, solver.arguments)
        vars(step)["solver"] = solver
        return step

    @cached_property
    def solver(self) -> Solver:
        return SOLVERS[self.name](**self.arguments)

    def __call__(self, rows: Arrays, place: Workplace) -> Arrays:
        return self.solver.solve(rows, partial(place.progress, "shard"))
