"""Narrows an audit to a stable sample of its users.

Users are put in a seeded order that follows their ids. Overall metrics take the first `sample_users`. A group
takes its members among those, and if they are few, its next members in the same order. So each row of the
report comes from a uniform sample of exactly the users that it is about, and needs no weights.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recaudit.core.arrays import Ints
from recaudit.core.sampling import SMALL_GROUP, stable_keys
from recaudit.data.snapshot import Vectors
from recaudit.inputs.role_table import ROLES
from recaudit.metrics.audience import Audience
from recaudit.stats.groups import GroupKey, Groups

SAMPLED = (
    "Users were sampled. Coverage, Gini, list counts and the observed level are the sample's, "
    "and would show more items with all users."
)


@dataclass(frozen=True)
class Firsts:
    """The lowest keys, ascending."""

    keys: NDArray[np.uint64]
    most: int

    @classmethod
    def of(cls, keys: NDArray[np.uint64], most: int) -> "Firsts":
        return cls(np.sort(keys)[:most].copy(), most)

    def __add__(self, other: "Firsts") -> "Firsts":
        return Firsts.of(np.append(self.keys, other.keys), self.most)


@dataclass(frozen=True)
class Sample:
    keys: NDArray[np.uint64]
    """Of the users that some row needs, ascending."""
    last_measured: dict[GroupKey, int]
    """For each group, the last place among `keys` that it takes members from."""


def first_in_order(ids: pd.Index, groups: Groups, sample_users: int, seed: int) -> dict[GroupKey, Firsts]:
    keys, fewest = stable_keys(ids, seed, "sample"), min(SMALL_GROUP, sample_users)
    return {
        group: Firsts.of(keys[members], fewest if group else sample_users)
        for group, members in groups.members.items()
    }


def sample_of(firsts: dict[GroupKey, Firsts], sample_users: int) -> Sample:
    keys = np.unique(np.concatenate([first.keys for first in firsts.values()]))
    lasts = {group: int(np.searchsorted(keys, first.keys[-1])) for group, first in firsts.items()}
    return Sample(keys, {group: max(last, sample_users - 1) for group, last in lasts.items()})


def sample_audience(audience: Audience, sample: Sample, seed: int) -> tuple[Audience, Ints]:
    """The audience with only the users that some row needs, and their numbers. Popularity stays as it was."""
    snapshot, profiles, groups = audience.snapshot, audience.profiles, audience.groups
    keys = stable_keys(snapshot.user_ids, seed, "sample")
    order = np.searchsorted(sample.keys, keys)
    kept = np.flatnonzero(sample.keys.take(order, mode="clip") == keys)
    fields = [spec.user_rows for spec in ROLES.values() if spec.user_rows]
    rows = {name: rows_of(getattr(snapshot, name), kept) for name in fields}
    narrowed = replace(snapshot, user_ids=snapshot.user_ids[kept], **rows)
    return replace(
        audience,
        snapshot=narrowed,
        profiles=profiles and replace(profiles, rated=profiles.rated[kept], liked=profiles.liked[kept]),
        groups=Groups(rows_of(groups.labels, kept), groups.groupings, order[kept], sample.last_measured),
    ), kept


def rows_of(by_user: Any, kept: Ints) -> Any:
    if isinstance(by_user, Vectors):
        return by_user.among(kept)
    if isinstance(by_user, pd.DataFrame):
        return by_user.iloc[kept].reset_index(drop=True)
    return None if by_user is None else by_user[kept]
