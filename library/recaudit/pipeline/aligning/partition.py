"""A partition once it is aligned, and the census that is taken of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from recaudit.core.arrays import Bools, Ints, Sparse, row_sizes, stretches_of
from recaudit.core.sums import Summed
from recaudit.data.lists import ListTable
from recaudit.data.products import column_sizes
from recaudit.data.snapshot import UserRows
from recaudit.inputs.alignment.cross_checks import Overlaps
from recaudit.pipeline.aligning.arms import ArmCounts
from recaudit.pipeline.aligning.vectors import VectorFacts

SERVES_NEW_USERS = "serves_new_users"
WHOLE = -1
"""In the place of a segment's number: all users. With no segments it is the only one."""


@dataclass(frozen=True)
class Members:
    """A row for each segment and each of its users, in that order."""

    segments: Ints
    users: Ints
    ratings: Sparse | None
    holdout: Sparse | None
    """This and `ratings` are None unless their files say which segment each row is of."""


@dataclass(frozen=True)
class Partition:
    users: UserRows
    lists: ListTable
    """In the order of their segments. The users who have a row here are those who are measured."""
    members: Members | None = None
    newcomers: Bools | None = None
    """The users who are only in the holdout."""

    def segments(self) -> Iterator[tuple[int, Ints, UserRows]]:
        """Each segment's number, the numbers of its users, and their rows."""
        if not (members := self.members):
            yield WHOLE, np.arange(len(self.users.user_ids)), self.users
            return
        # Gathered once, since a slice for each segment is much quicker than a gather.
        own = {"ratings": members.ratings, "holdout": members.holdout}
        own = {role: matrix for role, matrix in own.items() if matrix is not None}
        is_in_order = np.array_equal(members.users, np.arange(len(self.users.user_ids)))
        gathered = replace(self.users if is_in_order else self.users.at(members.users), **own)
        for segment, rows in stretches_of(members.segments):
            yield segment, members.users[rows], gathered.at(rows)


@dataclass(frozen=True)
class Raters(Summed):
    users: int
    """Those with a rating."""
    of_items: Ints

    @classmethod
    def of(cls, ratings: Sparse) -> "Raters":
        return cls(int(np.count_nonzero(row_sizes(ratings))), column_sizes(ratings))


@dataclass(frozen=True)
class Largest:
    value: int

    def __add__(self, other: "Largest") -> "Largest":
        return Largest(max(self.value, other.value))


@dataclass(frozen=True)
class Census(Summed):
    measured: dict[int, int]
    """The users who are measured, in each segment and in the whole."""
    raters: dict[int, Raters]
    overlaps: Overlaps
    dropped: dict[str, dict[str, int]]
    warnings: dict[tuple[str, str, str], int | Largest]
    """By role, code and message."""
    unknown_items: Sparse
    """A row with the number of lists that held each item outside the catalogue."""
    counts: dict[str, int] = field(default_factory=dict)
    """Of things to warn of, by the warning's code."""
    vectors: VectorFacts | None = None
    arms: ArmCounts | None = None
    newcomers: dict[int, int] = field(default_factory=dict)
    """Users who are only in the holdout, in each named segment and in the whole."""

    @property
    def unknown_segments(self) -> list[int]:
        """A market with no other users is no wave of sign-ups. It is missing from the model."""
        return [n for n, count in self.newcomers.items() if n != WHOLE and count == self.measured[n]]

    @property
    def not_signed_up(self) -> int:
        """The newcomers who are left out."""
        spared = sum(self.newcomers[number] for number in self.unknown_segments)
        return 0 if self.counts.get(SERVES_NEW_USERS) else max(0, self.newcomers.get(WHOLE, 0) - spared)


def count_measured(lists: ListTable, split_by: str | None) -> dict[int, int]:
    measured = {WHOLE: int(np.count_nonzero(np.bincount(lists.users)))}
    for segment, rows in stretches_of(lists.labels[split_by]) if split_by else ():
        measured[int(segment)] = len(pd.unique(lists.users[rows]))
    return measured
