"""Splits users into groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints, row_sizes
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.notes import Notes
from recaudit.data.profiles import Profiles, mean_over
from recaudit.report.rows import Group
from recaudit.stats.moments import Frequencies
from recaudit.stats.options import Binned, GroupOptions, key_of

GroupKey = tuple[tuple[str, str | None], ...]
"""A group's items, which unlike its dict can key sums. Everyone is the empty key."""
TRAIT_LABELS = {
    "@popularity": (None, "blockbuster", "niche", "diverse"),
    "@activity": (None, "low", "medium", "high"),
}


@dataclass(frozen=True)
class Groups:
    labels: pd.DataFrame
    """A row a user and a column a group key. A missing label is the null group."""
    groupings: list[tuple[str, ...]]
    sample_order: Ints | None = None
    """When the rows are a sample: each one's place in the order that it was drawn in."""
    last_measured: dict[GroupKey, int] = field(default_factory=dict)
    """For each group, the last place in that order that it takes members from."""
    scope: tuple[str, ...] = ()
    """The keys of segments or arms, with which each grouping starts. Each scope has its own everyone."""

    def __iter__(self) -> Iterator[tuple[Group, Ints]]:
        return ((dict(group), rows) for group, rows in self.members.items())

    @property
    def everyone(self) -> Ints:
        """The rows that stand for all users of their scope. A sample's others only fill out small groups."""
        return np.concatenate([rows for group, rows in self.members.items() if self.is_scope(group)])

    def is_scope(self, group: GroupKey) -> bool:
        return len(group) == len(self.scope)

    @cached_property
    def members(self) -> dict[GroupKey, Ints]:
        """Each scope, then each group of each grouping, with the row numbers of the members to measure."""
        groups: dict[GroupKey, Ints] = {} if self.scope else {(): np.arange(len(self.labels))}
        for keys in filter(None, [self.scope, *self.groupings]) if len(self.labels) else ():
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
            check_limit("max_groups", len(groups), f"The number of groups by {' and '.join(grouping)}")
        groups.sort(key=lambda group: [(label is None, label) for _, label in group])
    return {group: sizes[group] for groups in by_grouping.values() for group in groups}


class Traits(NamedTuple):
    """What `@popularity` and `@activity` go by, for each user."""

    in_head: Floats
    in_tail: Floats | None
    """Only under the majority rule."""
    sizes: Ints


class Cuts(NamedTuple):
    """The ends of the middle group."""

    in_head: tuple[float, float]
    sizes: tuple[float, float]


def traits_of(profiles: Profiles, options: GroupOptions) -> Traits:
    in_tail = mean_over(profiles.liked, profiles.tail) if options.popularity_groups == "majority" else None
    return Traits(mean_over(profiles.liked, profiles.head), in_tail, row_sizes(profiles.rated))


def count_traits(traits: Traits) -> tuple[Frequencies, Frequencies]:
    in_head, _, sizes = traits
    return Frequencies.of(in_head[~np.isnan(in_head)]), Frequencies.of(sizes[sizes > 0] * 1.0)


def cuts_of(counted: tuple[Frequencies, Frequencies]) -> Cuts:
    in_head, sizes = counted
    return Cuts(
        (in_head.quantile(0.2), in_head.quantile(0.8)), (sizes.quantile(1 / 3), sizes.quantile(2 / 3))
    )


def trait_codes(traits: Traits, cuts: Cuts) -> Ints:
    """Users × the keys of `TRAIT_LABELS`: the number of each label."""
    (in_head, in_tail, sizes), (low, high), (few, many) = traits, cuts.in_head, cuts.sizes
    if in_tail is not None:
        niche, blockbuster = in_tail > 0.5, in_head > 0.5
    else:
        niche, blockbuster = (in_head <= low) & (in_head < high), (in_head >= high) & (in_head > low)
    popularity, activity = [np.isnan(in_head), blockbuster, niche], [sizes == 0, sizes <= few, sizes <= many]
    return np.column_stack([np.select(each, [0, 1, 2], 3) for each in (popularity, activity)]).astype(np.int8)


def labelled(names: Sequence[str | None], codes: Ints) -> pd.Series:
    return pa.array(names, pa.large_string()).take(codes).to_pandas()


def column_labels(users: pd.DataFrame, part: str | Binned, notes: Notes) -> pd.Series:
    name = key_of(part)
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
