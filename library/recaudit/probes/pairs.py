"""Whether the list for a history of two interests serves both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recaudit.data.probes import PAIR_PARTS, Probes, Question
from recaudit.report.probes import HistoryUse

FEWEST_PAIRS = 30
NEGLIGIBLE, STANDARD_ERRORS = 0.05, 3


@dataclass(frozen=True)
class Pair:
    """A probe whose three questions were all answered."""

    name: str
    first: Question
    second: Question
    both: Question

    @property
    def listed(self) -> list[str]:
        return self.both.answer or []

    @cached_property
    def tops(self) -> tuple[set[str], set[str]]:
        """What each part gets alone. An item of the history keeps its place on a list, and serves nothing."""
        first, second = (
            set(part.answer or ()) - set(self.both.history) for part in (self.first, self.second)
        )
        return first, second

    @cached_property
    def places(self) -> tuple[int, int]:
        """How many items of the list are each interest's own."""
        first, second = self.tops
        return len((first - second) & set(self.listed)), len((second - first) & set(self.listed))

    @property
    def is_served(self) -> bool:
        return all(self.places)


def answered_pairs(probes: Probes, test: str) -> list[Pair]:
    return [
        Pair(name, *(probe[part] for part in PAIR_PARTS))
        for name, probe in probes.of_test(test).items()
        if all(part in probe and probe[part].answer is not None for part in PAIR_PARTS)
    ]


def history_use(pairs: Sequence[Pair]) -> HistoryUse | None:
    """A model that reads the history gives lists that are more like its own parts' than another probe's."""
    own, others = [], []
    for pair, other in zip(pairs, [*pairs[1:], *pairs[:1]], strict=True):
        if listed := set(pair.listed) - {*pair.both.history, *other.both.history}:
            own.append(len(listed & set.union(*pair.tops)) / len(listed))
            others.append(len(listed & set.union(*other.tops)) / len(listed))
    if len(own) < FEWEST_PAIRS:
        return None
    near, far = float(np.mean(own)), float(np.mean(others))
    chance = STANDARD_ERRORS * float(np.subtract(own, others).std()) / len(own) ** 0.5
    is_fixed = far >= 0.5
    is_used = near - far > (NEGLIGIBLE if is_fixed else chance)
    return {"kind": "used" if is_used else "ignored" if is_fixed else "random", "own": near, "other": far}
