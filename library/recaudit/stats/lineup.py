"""Every group's members in one array, so that a column is summed for all groups in one call."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.stats.groups import GroupKey
from recaudit.stats.moments import Moments


@dataclass(frozen=True)
class Lineup:
    users: Ints
    sizes: dict[GroupKey, int]
    """In the order of `users`. A group with nobody in it is left out."""

    @classmethod
    def of(cls, members: dict[GroupKey, Ints]) -> "Lineup":
        users = np.concatenate([np.zeros(0, np.int64), *members.values()])
        return cls(users, {group: len(rows) for group, rows in members.items() if len(rows)})

    @cached_property
    def places(self) -> dict[GroupKey, slice]:
        return dict(zip(self.sizes, map(slice, self._edges[:-1], self._edges[1:]), strict=True))

    @cached_property
    def _edges(self) -> Ints:
        return np.cumsum([0, *self.sizes.values()])

    def among(self, is_kept: Bools) -> "Lineup":
        if is_kept.all():
            return self
        kept = is_kept.take(self.users)
        sizes = np.add.reduceat(kept, self._edges[:-1], dtype=np.int64).tolist()
        filled = {group: size for group, size in zip(self.sizes, sizes, strict=True) if size}
        return Lineup(self.users.compress(kept), filled)

    def take(self, column: Floats) -> Floats:
        return column.take(self.users)

    def moments(self, taken: Floats) -> list[Moments]:
        """Each group's, of values that are in the order of `users`."""
        return Moments.of_stretches(taken, self._edges)
