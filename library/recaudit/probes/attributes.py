"""How a list changes when only one attribute of its user does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from recaudit.data.probes import ATTRIBUTE_TEST, CHANGED, Probes, Question
from recaudit.probes.items import Items
from recaudit.report.probes import MovedCategory
from recaudit.stats.intervals import TAIL

NOTABLE_MOVE = 0.02
FEWEST_SWAPS = 10
MOST_MOVED = 5


def share_changed(one: Question, other: Question) -> float:
    ones, others = set(one.answer or ()), set(other.answer or ())
    return 1 - len(ones & others) / max(len(ones), len(others)) if ones or others else 0.0


@dataclass(frozen=True)
class Swap:
    """One question asked twice, and once more with another value of an attribute."""

    name: str
    base: Question
    again: Question
    changed: Question

    @property
    def noise(self) -> float:
        return share_changed(self.base, self.again)

    @property
    def effect(self) -> float:
        """If the attribute is ignored the three answers are interchangeable, so its mean is 0."""
        changes = [share_changed(same, self.changed) for same in (self.base, self.again)]
        return sum(changes) / 2 - self.noise


def answered_swaps(probes: Probes) -> dict[str, list[Swap]]:
    """By attribute, with those that no answer came for."""
    swaps: dict[str, list[Swap]] = {}
    for name, probe in probes.of_test(ATTRIBUTE_TEST).items():
        for part in (part for part in probe if part.startswith(CHANGED)):
            own = swaps.setdefault(part.removeprefix(CHANGED), [])
            if all(each in probe and probe[each].answer is not None for each in ("base", "again", part)):
                own.append(Swap(name, probe["base"], probe["again"], probe[part]))
    return dict(sorted(swaps.items()))


def moved_categories(attribute: str, swaps: Sequence[Swap], items: Items) -> list[MovedCategory]:
    """The largest rises that are beyond chance, among all values and categories."""
    sides: dict[str, list[tuple[Question, Question]]] = {}
    for swap in swaps:
        for one, other in ((swap.base, swap.changed), (swap.changed, swap.base)):
            if (value := one.attributes.get(attribute)) is not None:
                sides.setdefault(value, []).append((one, other))
    tail = TAIL / max(1, len(sides) * len(items.category_names))
    moved = [each for value, own in sides.items() for each in _raised_by(value, own, items, tail)]
    moved.sort(key=lambda each: (each["without"] - each["share"], each["value"], each["category"]))
    return moved[:MOST_MOVED]


def _raised_by(
    value: str, sides: list[tuple[Question, Question]], items: Items, tail: float
) -> Iterator[MovedCategory]:
    if len(sides) < FEWEST_SWAPS or not items.category_names:
        return
    given, without = (items.category_shares([pair[side].answer or [] for pair in sides]) for side in (0, 1))
    count, differences = len(sides), given - without
    rises = differences.mean(axis=0)
    variances = np.maximum(differences.power(2).sum(axis=0) - count * rises**2, 0) / (count - 1)
    reach = -stdtrit(count - 1, tail) * np.sqrt(variances / count)
    shares, others = given.mean(axis=0), without.mean(axis=0)
    for number in np.flatnonzero((rises >= NOTABLE_MOVE) & (rises > reach)):
        yield {
            "value": value,
            "category": items.category_names[number],
            "share": float(shares[number]),
            "without": float(others[number]),
        }
