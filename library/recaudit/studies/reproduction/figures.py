"""A figure of ours beside a paper's."""

from collections.abc import Iterator

from pydantic import Field

from recaudit.core.records import Record


class Figure(Record):
    name: str
    paper: str | None = Field(description="As the paper states it, if it does.")
    values: list[float | None] = Field(description="One for each seed.")
    share: bool = True


def over_seeds(runs: list[Iterator[Figure]]) -> Iterator[Figure]:
    """Joins runs that give the same figures in the same order."""
    for same in zip(*runs, strict=True):
        yield same[0].model_copy(update={"values": [value for figure in same for value in figure.values]})
