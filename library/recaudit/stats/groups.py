"""Splits users into groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from recaudit.core.arrays import Ints, row_sizes
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.notes import Notes
from recaudit.core.sampling import measured
from recaudit.data.profiles import Profiles, mean_over
from recaudit.report.rows import Group
from recaudit.stats.options import Binned, GroupOptions


@dataclass(frozen=True)
class Groups:
    labels: pd.DataFrame
    """A row a user and a column a group key. A missing label is the null group."""
    groupings: list[tuple[str, ...]]
    sample_order: Ints | None = None
    """When the rows are a sample: each one's place in the order that it was drawn in."""
    sample_users: int = 0

    def __iter__(self) -> Iterator[tuple[Group, Ints]]:
        """Everyone, then each group of each grouping, with the row numbers of the members to measure."""
        return iter(self._groups)

    @property
    def everyone(self) -> Ints:
        """The rows that stand for all users. A sample's other rows only fill out small groups."""
        return self._groups[0][1]

    @cached_property
    def _groups(self) -> list[tuple[Group, Ints]]:
        groups: list[tuple[Group, Ints]] = [({}, np.arange(len(self.labels)))]
        for keys in self.groupings:
            for labels, rows in (
                self.labels[list(keys)].reset_index(drop=True).groupby(list(keys), dropna=False)
            ):
                named = zip(keys, labels, strict=True)
                group = {key: None if pd.isna(label) else label for key, label in named}
                groups.append((group, rows.index.to_numpy()))
        if self.sample_order is None:
            return groups
        return [(group, rows[measured(self.sample_order[rows], self.sample_users)]) for group, rows in groups]


def group_users(
    users: pd.DataFrame, profiles: Profiles | None, options: GroupOptions, notes: Notes
) -> Groups:
    labels = pd.DataFrame(index=users.index)
    if profiles:
        labels["@popularity"] = _popularity_labels(profiles, options.popularity_groups)
        labels["@activity"] = _activity_labels(row_sizes(profiles.rated))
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
        distinct = len(labels[list(grouping)].drop_duplicates())
        check_limit("max_groups", distinct, f"The number of groups by {' and '.join(grouping)}")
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


def _popularity_labels(profiles: Profiles, rule: str) -> pd.Series:
    in_head = mean_over(profiles.liked, profiles.head)
    known = ~np.isnan(in_head)
    if rule == "majority":
        niche, blockbuster = mean_over(profiles.liked, profiles.tail) > 0.5, in_head > 0.5
    else:
        low, high = np.percentile(in_head[known], [20, 80]) if known.any() else (0, 0)
        niche, blockbuster = (in_head <= low) & (in_head < high), (in_head >= high) & (in_head > low)
    return pd.Series(np.select([blockbuster, niche], ["blockbuster", "niche"], "diverse"), dtype=str).where(
        known
    )


def _activity_labels(sizes: Ints) -> pd.Series:
    low, high = np.quantile(sizes[sizes > 0], [1 / 3, 2 / 3])
    return pd.Series(np.select([sizes <= low, sizes <= high], ["low", "medium"], "high"), dtype=str).where(
        sizes > 0
    )
