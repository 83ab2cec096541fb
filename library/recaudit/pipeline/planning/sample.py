"""Narrows an audit to a stable sample of its users.

Users are put in a seeded order that follows their ids. Overall metrics take the first `sample_users`. A
group, segment or arm takes its members among those, and if they are few, its next members in the same order.
So each row of the report comes from a uniform sample of exactly the users that it is about, and needs no
weights.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recaudit.core.arrays import Ints
from recaudit.core.sampling import SMALL_GROUP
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

    def places_of(self, keys: NDArray[np.uint64]) -> Ints:
        """Each user's among `keys`, or −1 if no row needs them."""
        places = np.searchsorted(self.keys, keys)
        return np.where(self.keys.take(places, mode="clip") == keys, places, -1)


def first_in_order(keys: NDArray[np.uint64], groups: Groups, sample_users: int) -> dict[GroupKey, Firsts]:
    fewest = min(SMALL_GROUP, sample_users)
    return {
        group: Firsts.of(keys[members], fewest if group else sample_users)
        for group, members in groups.members.items()
    }


def sample_of(firsts: dict[GroupKey, Firsts], sample_users: int) -> Sample:
    keys = np.unique(np.concatenate([first.keys for first in firsts.values()]))
    lasts = {
        group: int(np.searchsorted(keys, first.keys[-1]))
        for group, first in firsts.items()
        if len(first.keys)
    }
    return Sample(keys, {group: max(last, sample_users - 1) for group, last in lasts.items()})
