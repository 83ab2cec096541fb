"""Item groups' shares of the places on two sets of lists of the same users, with errors over those users."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.core.sums import Summed
from recaudit.stats.intervals import TAIL, Estimate

Z = -float(ndtri(TAIL))


class Side(NamedTuple):
    """Lists, and what a place on them weighs."""

    lists: Ints
    by_rank: Floats
    counted: Bools
    """The places of other items are in no total either."""
    by_entry: Floats
    """For each stored entry of the items × groups matrix."""

    def arrays(self) -> tuple[Ints, Floats, Bools, Floats]:
        """Of one type each, so that the kernel is compiled once."""
        kinds = np.int32, np.float64, np.bool_, np.float64
        lists, by_rank, counted, by_entry = map(partial(np.require, requirements="CW"), self, kinds)
        return lists, by_rank, counted, by_entry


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
        from recaudit.stats.share_loops import sum_users

        owners = np.arange(len(first.lists)) if owners is None else owners.astype(np.int64)
        sums = cls(np.zeros((members.shape[1], 2, 5)), np.zeros((2, 3)))
        starts, groups = (
            np.require(each, np.int32, ["C", "W"]) for each in (members.indptr, members.indices)
        )
        order = np.argsort(owners, kind="stable")
        sum_users(first.arrays(), second.arrays(), starts, groups, owners, order, sums.groups, sums.totals)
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
