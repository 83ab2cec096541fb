"""Coverage, Gini and listed pairs grow with traffic, so arms are compared on equally many users."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Ints, Sparse, stretches_of
from recaudit.data.lists import as_matrix
from recaudit.data.products import together
from recaudit.pipeline.planning.people import People
from recaudit.pipeline.planning.plan import ArmPair
from recaudit.stats.groups import GroupKey
from recaudit.stats.moments import Halves

FOLDS = 20
"""Of users, for the jackknife."""
Folds = tuple[tuple[Ints, Sparse], ...]
"""For each fold: the lists that hold each item, and each pair."""
ArmSizes = dict[ArmPair, tuple[int, ...]]
"""The users of the control and of the arm."""


class _Side(NamedTuple):
    lists: Ints
    users: Ints


def _sides(people: People) -> Iterator[tuple[ArmPair, list[_Side]]]:
    plan, lists = people.plan, people.partition.lists
    if not (experiment := plan.options.experiment):
        return
    names, arms = plan.labels[experiment.column].names, lists.labels[experiment.column]
    scopes: dict[GroupKey, Ints] = {(): np.arange(len(lists))}
    if key := plan.options.split_by:
        stretches = stretches_of(lists.labels[key])
        scopes |= {((key, plan.labels[key].names[number]),): scopes[()][rows] for number, rows in stretches}
    for scope, inside in scopes.items():
        own = {name: inside[arms[inside] == number] for number, name in enumerate(names) if name is not None}
        sides = {
            name: _Side(rows, np.flatnonzero(np.bincount(lists.users[rows]))) for name, rows in own.items()
        }
        for name in (name for name in sides if name != experiment.control):
            yield (scope, name), [sides[experiment.control], sides[name]]


def count_arm_users(people: People) -> ArmSizes:
    return {pair: tuple(len(side.users) for side in sides) for pair, sides in _sides(people)}


def narrow_arm_cuts(people: People, sizes: ArmSizes) -> dict[ArmPair, tuple[Halves, ...]]:
    keys = people.keys("arms")
    return {
        pair: tuple(
            Halves.of(keys[side.users], min(sizes[pair]) / max(size, 1))
            for side, size in zip(sides, sizes[pair], strict=True)
        )
        for pair, sides in _sides(people)
    }


def count_folds(people: People) -> dict[ArmPair, tuple[Folds, ...]]:
    plan, lists, keys = people.plan, people.partition.lists, people.keys("arms")
    item_count = len(plan.whole.audience.snapshot.item_ids)

    def counted(rows: Ints, cut: np.uint64, pool: Ints) -> Folds:
        assert lists.items is not None
        own = keys[lists.users[rows]]
        folds = (
            as_matrix(lists.items[rows[(own < cut) & (own % FOLDS == fold)]], item_count)
            for fold in range(FOLDS)
        )
        return tuple(
            (np.bincount(each.indices, minlength=item_count).astype(np.int32), together(each, pool))
            for each in folds
        )

    sums = {}
    for pair, sides in _sides(people):
        counting = plan.segments[plan.number_of(pair[0])].counting
        pool = counting.pool if counting else np.zeros(0, np.int64)
        sums[pair] = tuple(
            counted(side.lists, cut, pool) for side, cut in zip(sides, plan.arm_cuts[pair], strict=True)
        )
    return sums
