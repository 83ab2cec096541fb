"""Item groups' shares of the places on two sets of lists of the same users, with errors over those users."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.core.kernels.compiling import kernel, subkernel
from recaudit.core.sums import Summed
from recaudit.stats.intervals import TAIL, Estimate

Z = -float(ndtri(TAIL))


class Side(NamedTuple):
    """Lists, and what a place on them weighs. A place of weight 0 is in no total either."""

    lists: Ints
    by_rank: Floats
    by_item: Floats | Bools
    by_entry: Floats
    """For each stored entry of the items × groups matrix."""

    def arrays(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Of one type each, so that the kernel is compiled once."""
        by_rank, by_item, by_entry = (np.require(each, np.float64, ["C", "W"]) for each in self[1:])
        return np.require(self.lists, np.int32, ["C", "W"]), by_rank, by_item, by_entry


@dataclass(frozen=True)
class ShareSums(Summed):
    """Sums over users. A user has a weight in each group and a total, on each side."""

    groups: Floats
    """Groups × sides × 5: a side's weight times 1, the two sides' weights, and the two sides' totals."""
    totals: Floats
    """Sides × 3: a side's total times 1, and the two sides' totals."""

    @classmethod
    def of(cls, first: Side, second: Side, members: Sparse, owners: Ints | None = None) -> "ShareSums":
        """`owners` has each list's user, if some have several."""
        owners = np.arange(len(first.lists)) if owners is None else owners.astype(np.int64)
        sums = cls(np.zeros((members.shape[1], 2, 5)), np.zeros((2, 3)))
        starts, groups = (
            np.require(each, np.int32, ["C", "W"]) for each in (members.indptr, members.indices)
        )
        order = np.argsort(owners, kind="stable")
        _sum_users(first.arrays(), second.arrays(), starts, groups, owners, order, sums.groups, sums.totals)
        return sums

    def shares(self, side: int) -> Floats:
        return np.asarray(self.groups[:, side, 0] / (self.totals[side, 0] or np.nan))

    def errors(self, side: int) -> Floats:
        return np.sqrt(np.maximum(self._covariance(side, side), 0) + self._unseen(side))

    def errors_of_change(self) -> Floats:
        variance = self._covariance(0, 0) + self._covariance(1, 1) - 2 * self._covariance(0, 1)
        return np.sqrt(np.maximum(variance, 0) + self._unseen(0) + self._unseen(1))

    def _unseen(self, side: int) -> float:
        """A group that has no place might by chance have had one."""
        return float(1 / (self.totals[side, 0] or np.nan) ** 2)

    def _covariance(self, one: int, other: int) -> Floats:
        """Of two ratios of sums, by the delta method."""
        ours, theirs = self.shares(one), self.shares(other)
        products = (
            self.groups[:, one, 1 + other]
            - theirs * self.groups[:, one, 3 + other]
            - ours * self.groups[:, other, 3 + one]
            + ours * theirs * self.totals[one, 1 + other]
        )
        return np.asarray(products / (self.totals[one, 0] * self.totals[other, 0] or np.nan))


def with_error(value: float, error: float, highest: float = 1.0) -> Estimate:
    return Estimate(
        float(value), (max(0.0, float(value - Z * error)), min(highest, float(value + Z * error)))
    )


def error_of(estimate: Estimate) -> float:
    """The reverse of `with_error`."""
    low, high = estimate.interval or (estimate.value, estimate.value)
    return max(estimate.value - low, high - estimate.value) / Z


def ratio_range(before: Estimate, after: Estimate, change: Estimate, tail: float) -> tuple[float, float]:
    """Fieller's interval of after / before, which stays tight when nothing is left of a large share."""
    old, new, moved = (float(ndtri(tail) * error_of(each)) ** 2 for each in (before, after, change))
    lead, cross = before.value**2 - old, before.value * after.value - (old + new - moved) / 2
    if lead <= 0:
        return 0.0, np.inf
    reach = max(cross**2 - lead * (after.value**2 - new), 0) ** 0.5
    return max(0.0, (cross - reach) / lead), (cross + reach) / lead


@kernel
def _sum_users(
    first: tuple[Ints, Floats, Floats, Floats],
    second: tuple[Ints, Floats, Floats, Floats],
    starts: Ints,
    groups_of: Ints,
    owners: Ints,
    order: Ints,
    groups: Floats,
    totals: Floats,
) -> None:
    own, whole = np.zeros((len(groups), 2)), np.zeros(2)
    touched, count = np.empty(len(groups), np.int64), 0
    for place, row in enumerate(order):
        count = _add_list(first, row, 0, starts, groups_of, own, whole, touched, count)
        count = _add_list(second, row, 1, starts, groups_of, own, whole, touched, count)
        if place + 1 < len(order) and owners[order[place + 1]] == owners[row]:
            continue
        for side in range(2):
            totals[side, 0] += whole[side]
            for other in range(2):
                totals[side, 1 + other] += whole[side] * whole[other]
        for number in range(count):
            group = touched[number]
            for side in range(2):
                groups[group, side, 0] += own[group, side]
                for other in range(2):
                    groups[group, side, 1 + other] += own[group, side] * own[group, other]
                    groups[group, side, 3 + other] += own[group, side] * whole[other]
            own[group, 0] = own[group, 1] = 0.0
        whole[0] = whole[1] = 0.0
        count = 0


@subkernel
def _add_list(
    weighed: tuple[Ints, Floats, Floats, Floats],
    row: int,
    side: int,
    starts: Ints,
    groups_of: Ints,
    own: Floats,
    whole: Floats,
    touched: Ints,
    count: int,
) -> int:
    """Adds to one user's weights. The first `count` of `touched` are the groups in which they have any."""
    lists, by_rank, by_item, by_entry = weighed
    for rank in range(lists.shape[1]):
        item = lists[row, rank]
        if item >= 0 and by_item[item] > 0:
            weight = by_rank[rank] * by_item[item]
            whole[side] += weight
            for entry in range(starts[item], starts[item + 1]):
                group = groups_of[entry]
                if own[group, 0] + own[group, 1] == 0:
                    touched[count] = group
                    count += 1
                own[group, side] += weight * by_entry[entry]
    return count
