"""The sums behind `amplification`: half of a group chooses its signature category, and half measures it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, row_sizes
from recaudit.core.kernels.compiling import kernel
from recaudit.core.sums import Summed
from recaudit.report.lists import CategoryShare, Signature
from recaudit.report.rows import Group, MetricRow
from recaudit.stats import intervals
from recaudit.stats.groups import GroupKey, Groups
from recaudit.stats.moments import Halves, Moments

FALSE_SIGNATURE_RATE = 0.05
SHOWN_CATEGORIES = 12
# Categories that tie must not be told apart by the order in which their shares were added.
DIGITS = 12
CACHED_USERS = 1024


@dataclass(frozen=True)
class ShareSums:
    """Over some users, for each category."""

    count: int
    totals: Floats
    squares: Floats

    @classmethod
    def by_group(cls, shares: Sparse, members: list[Ints]) -> list["ShareSums"]:
        """Reads each user's shares once, however many groups they are in."""
        ends, users = np.cumsum([0, *map(len, members)]), np.concatenate([np.zeros(0, np.int64), *members])
        sums = np.zeros((len(members), 2, shares.shape[1]))
        _add_to_groups(shares.indptr, shares.indices, shares.data, ends, users, sums)
        return [cls(len(some), *both) for some, both in zip(members, sums, strict=True)]

    def __add__(self, other: "ShareSums") -> "ShareSums":
        return ShareSums(self.count + other.count, self.totals + other.totals, self.squares + other.squares)

    def __sub__(self, other: "ShareSums") -> "ShareSums":
        return ShareSums(self.count - other.count, self.totals - other.totals, self.squares - other.squares)

    @property
    def means(self) -> Floats:
        return self.totals / self.count

    def variance(self, category: int) -> float:
        return max(0.0, float(self.squares[category] / self.count - self.means[category] ** 2))


@kernel
def _add_to_groups(
    starts: Ints, columns: Ints, values: Floats, ends: Ints, users: Ints, sums: Floats
) -> None:
    """`users` are each group's members, ascending. All groups take a stretch of them while it is cached."""
    places = ends[:-1].copy()
    for first in range(0, len(starts), CACHED_USERS):
        for group in range(len(places)):
            totals, squares, place = sums[group, 0], sums[group, 1], places[group]
            while place < ends[group + 1] and users[place] < first + CACHED_USERS:
                user = users[place]
                for entry in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
                    column, value = np.uint64(columns[entry]), values[entry]
                    totals[column] += value
                    squares[column] += value * value
                place += 1
            places[group] = place


@dataclass(frozen=True)
class CategoryTotals(Summed):
    """Of one group. The first round of sums fills four fields, and each later round one more."""

    halves: Halves | None = None
    liked: ShareSums | None = None
    listed: ShareSums | None = None
    population: ShareSums | None = None
    """The likes of its members who stand for all users, with a list or without."""
    choosers: ShareSums | None = None
    signature: tuple[Moments, ...] | None = None
    """The measuring half's liked share, listed share and their difference."""


ByGroup = dict[GroupKey, CategoryTotals]


@dataclass(frozen=True)
class CategoryShares:
    """A partition's users × categories."""

    liked: Sparse
    listed: Sparse
    has_both: Bools
    keys: NDArray[np.uint64]
    """The half of a group with the lower keys chooses."""

    @classmethod
    def of(cls, liked: Sparse, listed: Sparse, keys: NDArray[np.uint64]) -> "CategoryShares":
        return cls(liked, listed, (row_sizes(liked) > 0) & (row_sizes(listed) > 0), keys)

    def count(self, groups: Groups) -> ByGroup:
        stands_for_all = np.zeros(len(self.keys), bool)
        stands_for_all[groups.everyone] = True
        is_unlisted = (row_sizes(self.liked) > 0) & ~self.has_both & stands_for_all
        members = list(groups.members.values())
        usable = [some.compress(self.has_both[some]) for some in members]
        unlisted = [some.compress(is_unlisted[some]) for some in members]
        extra = [some.compress(~stands_for_all[some]) for some in usable]
        liked, added, removed = (ShareSums.by_group(self.liked, each) for each in (usable, unlisted, extra))
        listed = ShareSums.by_group(self.listed, usable)
        return {
            group: CategoryTotals(
                Halves.of(self.keys[usable[number]]),
                liked[number],
                listed[number],
                liked[number] + added[number] - removed[number],
            )
            for number, group in enumerate(groups.members)
        }

    def count_choosers(self, groups: Groups, cuts: dict[GroupKey, np.uint64]) -> ByGroup:
        halves = {
            group: self._half(members, cuts[group], True)
            for group, members in groups.members.items()
            if not groups.is_scope(group)
        }
        sums = ShareSums.by_group(self.liked, list(halves.values()))
        return {group: CategoryTotals(choosers=each) for group, each in zip(halves, sums, strict=True)}

    def count_signatures(self, groups: Groups, chosen: dict[GroupKey, tuple[np.uint64, int]]) -> ByGroup:
        sums = {}
        for group in chosen.keys() & groups.members.keys():
            cut, category = chosen[group]
            measuring = self._half(groups.members[group], cut, False)
            only = (np.arange(self.liked.shape[1]) == category) * 1.0
            liked, listed = self.liked[measuring] @ only, self.listed[measuring] @ only
            sums[group] = CategoryTotals(signature=tuple(map(Moments.of, (liked, listed, listed - liked))))
        return sums

    def _half(self, members: Ints, cut: np.uint64, is_lower: bool) -> Ints:
        return members.compress(self.has_both[members] & ((self.keys[members] < cut) == is_lower))


@dataclass(frozen=True)
class GroupShares:
    """A group's category shares over all partitions."""

    liked: ShareSums
    listed: ShareSums
    cut: np.uint64
    category: int | None
    """Its signature, if it has one."""
    signature: tuple[Moments, ...] | None

    @classmethod
    def of(cls, own: CategoryTotals, scope: CategoryTotals) -> "GroupShares":
        assert own.halves and own.liked and own.listed and own.population and scope.population
        category = _signature(own.choosers, scope.population - own.population) if own.choosers else None
        return cls(own.liked, own.listed, own.halves.cut, category, own.signature)

    def amplification(self, group: Group, names: list[str]) -> tuple[MetricRow, Signature | None]:
        """The row, and the signature behind it."""
        usable = self.liked.count
        row = MetricRow(name="amplification", subject="users", group=group, n=usable - usable // 2)
        if self.category is None or self.signature is None:
            reason = "No category sets this group apart from other users."
            return row.model_copy(update={"reason": reason}), None
        liked, listed, difference = self.signature
        return row.model_copy(update=vars(intervals.around(difference.mean, difference))), {
            "group": group,
            "category": names[self.category],
            "liked_share": liked.mean,
            "list_share": listed.mean,
        }

    def comparison(self, names: list[str]) -> list[CategoryShare]:
        """The group's main categories, as liked and as listed."""
        if not self.liked.count:
            return []
        liked, listed = self.liked.means, self.listed.means
        return [
            {"category": names[c], "liked_share": float(liked[c]), "list_share": float(listed[c])}
            for c in np.argsort(-np.maximum(liked, listed).round(DIGITS), kind="stable")[:SHOWN_CATEGORIES]
        ]


def _signature(choosers: ShareSums, others: ShareSums) -> int | None:
    """The category of largest excess, if chance among this many categories does not explain it."""
    if not (others.count and choosers.count):
        return None
    excess = choosers.means - others.means
    best = int(np.argmax(excess.round(DIGITS)))
    error = np.sqrt(
        choosers.variance(best) / max(choosers.count - 1, 1) + others.variance(best) / others.count
    )
    return best if excess[best] > 1e-9 - ndtri(FALSE_SIGNATURE_RATE / len(excess)) * error else None
