"""Whether lists serve each of a user's interests. They need no vectors, so they cover any recommender.

An *interest* is a category that at least 3, and at least a fifth, of a user's liked items carry. It is
*served* when an item of their list carries it.
"""

import numpy as np

from recaudit.core.arrays import Floats, row_sizes
from recaudit.metrics.audience import Need, UserBlock
from recaudit.metrics.metric import LIKE_OPTIONS, LIST_OPTIONS, Direction, Sample, UserShare, register
from recaudit.stats import intervals
from recaudit.stats.intervals import Estimate


class Served(UserShare):
    """A ratio of sums: `columns` are what each user was served, and what they could have been."""

    better: Direction = "higher"
    is_share = is_ratio = True
    needs: tuple[Need, ...] = ("lists", "ratings", "categories")
    section: str | None = "interests_served"
    defined_by = LIST_OPTIONS + LIKE_OPTIONS
    each_user_needs = "both a liked item and a list"
    counted: str

    def per_user(self, users: UserBlock) -> dict[str, Floats]:
        held, served = (row_sizes(part).astype(np.float64) for part in users.held_interests)
        held[(row_sizes(users.liked) == 0) | (row_sizes(users.listed) == 0)] = np.nan
        served[np.isnan(held)] = np.nan
        return {
            "served_interests": served,
            "interests": held,
            "served_interest_pairs": np.abs(served * (served - 1) / 2),
            "interest_pairs": np.abs(held * (held - 1) / 2),
        }

    def conclude(self, sample: Sample) -> Estimate | str:
        """As `intervals.share`, but users weigh unequally, so all-or-nothing ones would vary more."""
        served, held = sample.columns
        if not held.mean:
            return f"No user here has {self.counted}."
        value = min(1.0, served.mean / held.mean)
        # Kish's effective sample size, to which users with nothing to be served add nothing.
        users = size = held.total**2 / (held.squares + held.total * held.mean)
        if intervals.TIE < value < 1 - intervals.TIE:
            seen = users * sample.influences.variance / held.count / (value * (1 - value))
            size = users * (users + intervals.PRIOR_USERS) / (users * seen + intervals.PRIOR_USERS)
        return Estimate(value, intervals.wilson(value, size))


@register
class InterestsServed(Served):
    """Share of users' interests that an item of their list serves.

    Σ served interests / Σ interests, over the group's users.

    >>> items = {"item_id": list("abcdefghi"), "genres": list("AAABBBCCC")}
    >>> likes, lists = {"u": list("abcdef"), "v": list("abcdefghi")}, {"u": ["a", "b"], "v": ["a", "d"]}
    >>> audit(items=items, ratings=likes, recommendations=lists).metric("interests_served").value
    0.6
    """

    name = "interests_served"
    label = "Interests served"
    columns = ("served_interests", "interests")
    counted = "an interest"


@register
class InterestPairsServed(Served):
    """Share of the pairs of one user's interests that their list serves both of.

    Σ pairs with both served / Σ pairs of interests, over the group's users.

    >>> items = {"item_id": list("abcdefghi"), "genres": list("AAABBBCCC")}
    >>> likes, lists = {"u": list("abcdef"), "v": list("abcdefghi")}, {"u": ["a", "b"], "v": ["a", "d"]}
    >>> audit(items=items, ratings=likes, recommendations=lists).metric("interest_pairs_served").value
    0.25
    """

    name = "interest_pairs_served"
    label = "Pairs of interests served"
    columns = ("served_interest_pairs", "interest_pairs")
    counted = "two interests"
    chart = (
        "Pairs of interests served",
        "Further left, more users with two interests get a list that leaves one of them out.",
    )
