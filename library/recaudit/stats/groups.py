"""Splits users into groups."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from recaudit.core.arrays import Bools, Floats, Ints, row_sizes
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.notes import Notes
from recaudit.data.profiles import Profiles, mean_over
from recaudit.report.rows import Group
from recaudit.stats.moments import Frequencies
from recaudit.stats.options import Binned, GroupOptions

GroupKey = tuple[tuple[str, str | None], ...]
"""A group's items, which unlike its dict can key sums. Everyone is the empty key."""


@dataclass(frozen=True)
class Groups:
    labels: pd.DataFrame
    """A row a user and a column a group key. A missing label is the null group."""
    groupings: list[tuple[str, ...]]
    sample_order: Ints | None = None
    """When the rows are a sample: each one's place in the order that it was drawn in."""
    last_measured: dict[GroupKey, int] = field(default_factory=dict)
    """For each group, the last place in that order that it takes members from."""

    def __iter__(self) -> Iterator[tuple[Group, Ints]]:
        return ((dict(group), rows) for group, rows in self.members.items())

    @property
    def everyone(self) -> Ints:
        """The rows that stand for all users. A sample's other rows only fill out small groups."""
        return self.members[()]

    @cached_property
    def members(self) -> dict[GroupKey, Ints]:
        """Everyone, then each group of each grouping, with the row numbers of the members to measure."""
        groups: dict[GroupKey, Ints] = {(): np.arange(len(self.labels))}
        for keys in self.groupings if len(self.labels) else ():
            numbers = _numbered(self.labels, keys)
            order = np.argsort(numbers.astype(np.min_scalar_type(numbers.max())), kind="stable")
            parts = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
            firsts = self.labels[list(keys)].iloc[[rows[0] for rows in parts]].to_numpy(object, na_value=None)
            for labels, rows in zip(firsts, parts, strict=True):
                groups[tuple(zip(keys, labels, strict=True))] = rows
        if (order_drawn := self.sample_order) is None:
            return groups
        return {group: rows[order_drawn[rows] <= self.last_measured[group]] for group, rows in groups.items()}

    def sizes(self) -> dict[GroupKey, int]:
        return {group: len(rows) for group, rows in self.members.items()}


NO_USERS = Groups(pd.DataFrame(), [])


def _numbered(labels: pd.DataFrame, keys: tuple[str, ...]) -> Ints:
    """Each row's group, counted in the order of the labels with null last."""
    numbers = np.zeros(len(labels), np.int64)
    for place, key in enumerate(keys):
        codes, names = pd.factorize(labels[key], sort=True, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(names) + codes, sort=True)[0] if place else codes
    return numbers


def in_order(sizes: dict[GroupKey, int]) -> dict[GroupKey, int]:
    """The groups of several partitions, as one partition would list them. Too many are refused."""
    by_grouping: dict[tuple[str, ...], list[GroupKey]] = {}
    for group in sizes:
        by_grouping.setdefault(tuple(dict(group)), []).append(group)
    for grouping, groups in by_grouping.items():
        if not all(key.startswith("@") for key in grouping):
            _check_count(grouping, len(groups))
        groups.sort(key=lambda group: [(label is None, label) for _, label in group])
    return {group: sizes[group] for groups in by_grouping.values() for group in groups}


def _check_count(grouping: tuple[str, ...], groups: int) -> None:
    check_limit("max_groups", groups, f"The number of groups by {' and '.join(grouping)}")


class Traits(NamedTuple):
    """What `@popularity` and `@activity` go by, for each user."""

    in_head: Floats
    in_tail: Floats | None
    """Only under the majority rule."""
    sizes: Ints


class Cuts(NamedTuple):
    in_head: list[float]
    sizes: list[float]


def traits_of(profiles: Profiles, options: GroupOptions) -> Traits:
    in_tail = mean_over(profiles.liked, profiles.tail) if options.popularity_groups == "majority" else None
    return Traits(mean_over(profiles.liked, profiles.head), in_tail, row_sizes(profiles.rated))


def count_traits(traits: Traits) -> tuple[Frequencies, Frequencies]:
    in_head, _, sizes = traits
    return Frequencies.of(in_head[~np.isnan(in_head)]), Frequencies.of(sizes[sizes > 0] * 1.0)


def cuts_of(counted: tuple[Frequencies, Frequencies]) -> Cuts:
    in_head, sizes = counted
    return Cuts(
        [in_head.quantile(0.2), in_head.quantile(0.8)], [sizes.quantile(1 / 3), sizes.quantile(2 / 3)]
    )


def group_users(
    users: pd.DataFrame, traits: Traits | None, cuts: Cuts | None, options: GroupOptions, notes: Notes
) -> Groups:
    labels = pd.DataFrame(index=users.index)
    if traits and cuts:
        labels["@popularity"] = _popularity_labels(traits, *cuts.in_head)
        labels["@activity"] = _activity_labels(traits.sizes, *cuts.sizes)
    groupings: list[tuple[str, ...]] = [(key,) for key in labels]
    defined: dict[str, str | Binned] = {key: key for key in labels}
    for entry in options.group_by:
        keys = []
        for part in entry if isinstance(entry, list) else [entry]:
            key = part if isinstance(part, str) else part.column
            if defined.setdefault(key, part) != part:
                raise InputError(
                    "invalid_group_by", f"options.group_by splits {key!r} in two different ways."
                )
            if key not in labels:
                labels[key] = _column_labels(users, part, notes)
            keys.append(key)
        grouping = tuple(dict.fromkeys(keys))
        _check_count(grouping, int(_numbered(labels, grouping).max(initial=-1)) + 1)
        if not any(set(grouping) == set(earlier) for earlier in groupings):
            groupings.append(grouping)
    return Groups(labels, groupings)


def _column_labels(users: pd.DataFrame, part: str | Binned, notes: Notes) -> pd.Series:
    name = part if isinstance(part, str) else part.column
    matches = [name] if name in users else [column for column in users if column.lower() == name.lower()]
    if len(matches) != 1:
        has = f"its columns are {list(users.columns)[:20]}" if len(users.columns) else "send one as users"
        raise InputError("unknown_column", f"options.group_by needs {name!r} in the users table; {has}.")
    column = users[matches[0]]
    if isinstance(part, str):
        return column
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    if (wrong := column[column.notna() & numbers.isna()]).size:
        raise InputError(
            "invalid_number", f"users column {name!r} cannot be binned: it holds {wrong.iloc[0]!r}."
        )
    names = part.labels or [f"{low:.15g} to {high:.15g}" for low, high in pairwise(part.bins)]
    inside = numbers.between(part.bins[0], part.bins[-1])
    notes.warn(
        "outside_bins",
        (numbers.notna() & ~inside).sum(),
        f"Users outside the bins of {name} are in group null.",
    )
    return pd.Series(np.array(names)[np.digitize(numbers, part.bins[1:-1])], users.index, dtype=str).where(
        inside
    )


def _popularity_labels(traits: Traits, low: float, high: float) -> pd.Series:
    in_head = traits.in_head
    if traits.in_tail is not None:
        niche, blockbuster = traits.in_tail > 0.5, in_head > 0.5
    else:
        niche, blockbuster = (in_head <= low) & (in_head < high), (in_head >= high) & (in_head > low)
    return _first_true({None: np.isnan(in_head), "blockbuster": blockbuster, "niche": niche}, "diverse")


def _activity_labels(sizes: Ints, low: float, high: float) -> pd.Series:
    return _first_true({None: sizes == 0, "low": sizes <= low, "medium": sizes <= high}, "high")


def _first_true(conditions: dict[str | None, Bools], otherwise: str) -> pd.Series:
    chosen = np.select(list(conditions.values()), range(len(conditions)), len(conditions))
    return pd.Series([*conditions, otherwise], dtype=str).take(chosen).reset_index(drop=True)
