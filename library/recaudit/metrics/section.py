"""Measures a set of lists, a partition of users at a time.

`measure_lists` gives each list's values, and `ListValues.by_user` each user's. `count_groups` adds those up.
Each of `ROUNDS` then asks the partitions for sums that depend on the totals so far.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from recaudit.core.arrays import Floats, Ints, Sparse, divide, normalize_rows
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.notes import Notes
from recaudit.core.sums import Summed
from recaudit.data.lists import ListTable
from recaudit.metrics import summaries
from recaudit.metrics.audience import Audience, UserBlock
from recaudit.metrics.families.service import SHOWN_PREFIX, shown_columns
from recaudit.metrics.families.stereotyping import count_mixes
from recaudit.metrics.interests import HeldInterests
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.registry import user_metrics
from recaudit.metrics.signatures import ByGroup, CategoryShares, GroupShares
from recaudit.stats.groups import GroupKey, Groups
from recaudit.stats.moments import Moments

USER_BLOCK = 32_768


@dataclass(frozen=True)
class UserValues:
    columns: pd.DataFrame
    """NaN where a user lacks what one needs."""
    shares: CategoryShares | None = None


@dataclass(frozen=True)
class ListValues:
    """A row a list."""

    columns: dict[str, Floats]
    shares: tuple[Sparse, Sparse] | None
    """Of categories, as liked and as listed."""
    interests: HeldInterests | None

    def by_user(self, owners: Ints | None, count: int, keys: Callable[[], NDArray[np.uint64]]) -> UserValues:
        """Each user's mean over the lists that they own. With no `owners`, each has one."""
        columns, shares = self.columns, self.shares
        if owners is not None:
            columns = by_owner(columns, owners, count)
            if shares:
                owned = Sparse((np.ones(len(owners)), (owners, np.arange(len(owners)))), (count, len(owners)))
                shares = normalize_rows(owned @ shares[0]), normalize_rows(owned @ shares[1])
        frame = pd.DataFrame(columns, pd.RangeIndex(count), copy=False)
        return UserValues(frame, CategoryShares.of(*shares, keys()) if shares else None)


def by_owner(columns: dict[str, Floats], owners: Ints, count: int) -> dict[str, Floats]:
    totals = {name for metric in user_metrics().values() if metric.is_logged for name in metric.columns}
    return {name: _merged(values, owners, count, name in totals) for name, values in columns.items()}


def _merged(values: Floats, owners: Ints, count: int, is_total: bool) -> Floats:
    if not (known := ~np.isnan(values)).all():
        values, owners = values[known], owners[known]
    sums = np.asarray(np.bincount(owners, values, count), np.float64)
    return sums if is_total else divide(sums, np.bincount(owners, minlength=count))


def column_names(audience: Audience, options: MetricOptions) -> list[str]:
    names = [name for metric in summaries.possible_metrics(audience, Notes()) for name in metric.columns]
    return names + [SHOWN_PREFIX + name for name in options.watch_categories if _can_watch(audience)]


def _can_watch(audience: Audience) -> bool:
    return audience.has("lists") and audience.has("categories")


def measure_lists(
    parts: Sequence[tuple[Audience, ListTable]], names: list[str], options: MetricOptions
) -> ListValues:
    """Each segment's lists come with its audience. A column that one cannot give is NaN there."""
    count = sum(len(table) for _, table in parts)
    columns, sides, first = {name: np.full(count, np.nan) for name in names}, [], 0
    for audience, table in parts:
        measure = partial(_measure_block, audience, table, options)
        for values, matrices, size in map_blocks(measure, len(table), USER_BLOCK):
            for name in columns.keys() & values.keys():
                columns[name][first : first + size] = values[name]
            sides.append(matrices)
            first += size
    if not sides[0]:
        return ListValues(dict(columns), None, None)
    liked, listed, *interests = (Sparse(sparse.vstack(side, "csr")) for side in zip(*sides, strict=True))
    return ListValues(dict(columns), (liked, listed), HeldInterests(*interests))


def _measure_block(
    audience: Audience, table: ListTable, options: MetricOptions, rows: slice
) -> tuple[dict[str, Floats], tuple[Sparse, ...], int]:
    block = UserBlock(audience, table.take(rows), options.k)
    values = summaries.per_user_values(summaries.possible_metrics(audience, Notes()), block)
    if not _can_watch(audience):
        return values, (), len(block.table)
    values |= shown_columns(block, options.watch_categories)
    matrices = (
        (block.liked_categories, block.listed_categories, *block.held_interests) if audience.profiles else ()
    )
    return values, matrices, len(block.table)


@dataclass(frozen=True)
class GroupSums(Summed):
    columns: summaries.ByMetric = field(default_factory=dict)
    categories: ByGroup = field(default_factory=dict)
    shown: dict[str, dict[GroupKey, Moments]] = field(default_factory=dict)
    """By watched category."""
    mixes: dict[GroupKey, Floats] = field(default_factory=dict)

    def shares(self, scope_keys: int) -> dict[GroupKey, GroupShares]:
        """Each group is set against the others of its scope, which the first so many keys name."""
        totals = self.categories
        return {group: GroupShares.of(own, totals[group[:scope_keys]]) for group, own in totals.items()}


def count_groups(values: UserValues, groups: Groups) -> GroupSums:
    columns, members = values.columns, groups.members
    shown = {
        name.removeprefix(SHOWN_PREFIX): {group: Moments.of(rates[rows]) for group, rows in members.items()}
        for name, rates in ((name, columns[name].to_numpy()) for name in columns)
        if name.startswith(SHOWN_PREFIX)
    }
    mixes = {}
    if "list_mix" in columns:
        liked, listed = columns["liked_mix"].to_numpy(), columns["list_mix"].to_numpy()
        mixes = {
            key: count_mixes(liked[rows], listed[rows])
            for key, rows in members.items()
            if groups.is_scope(key)
        }
    categories = values.shares.count(groups) if values.shares else {}
    return GroupSums(summaries.count_columns(columns, members), categories, shown, mixes)


@dataclass(frozen=True)
class AskSpread:
    wholes: summaries.Wholes
    cuts: dict[GroupKey, np.uint64]

    @classmethod
    def of(cls, sums: GroupSums, scope_keys: int) -> "AskSpread | None":
        cuts = {group: own.halves.cut for group, own in sums.categories.items() if own.halves}
        wholes = summaries.wholes_of(sums.columns)
        return cls(wholes, cuts) if wholes or cuts else None

    def count(self, values: UserValues, groups: Groups) -> GroupSums:
        choosers = values.shares.count_choosers(groups, self.cuts) if values.shares else {}
        return GroupSums(summaries.count_influences(values.columns, groups.members, self.wholes), choosers)


@dataclass(frozen=True)
class AskSignatures:
    chosen: dict[GroupKey, tuple[np.uint64, int]]
    """For each group that has a signature, the key that halves it and the category."""

    @classmethod
    def of(cls, sums: GroupSums, scope_keys: int) -> "AskSignatures | None":
        shares = sums.shares(scope_keys).items()
        chosen = {group: (own.cut, own.category) for group, own in shares if own.category is not None}
        return cls(chosen) if chosen else None

    def count(self, values: UserValues, groups: Groups) -> GroupSums:
        return GroupSums(
            categories=values.shares.count_signatures(groups, self.chosen) if values.shares else {}
        )


Question = AskSpread | AskSignatures
ROUNDS: dict[str, type[Question]] = {"intervals": AskSpread, "amplification": AskSignatures}
"""By stage."""
