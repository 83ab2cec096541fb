"""How lists narrow a user's interests."""

import numpy as np

from recaudit.core.arrays import Floats
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.interests import mix_of
from recaudit.metrics.metric import LIKE_OPTIONS, LIST_OPTIONS, Sample, UserMetric, register
from recaudit.report.lists import MixBin
from recaudit.stats import intervals
from recaudit.stats.intervals import Estimate

MIX_EDGES = np.linspace(0, 2, 21).round(1)


@register
class Stereotyping(UserMetric):
    """How much narrower lists are than likes: 0 just as mixed, 1 a single interest.

    1 − mean list mix / mean liked mix, where the mix of a set is the mean of 1 − cosine over its pairs.

    >>> items = {"item_id": ["a", "b", "c"], "genres": ["Drama", "Comedy", "Drama"]}
    >>> report = audit(items=items, ratings={"u": ["a", "b"]}, recommendations={"u": ["a", "c"]})
    >>> report.metric("stereotyping").value
    1.0
    """

    name = "stereotyping"
    label = "Stereotyping"
    better = "lower"
    needs = ("lists", "ratings", "interests")
    defined_by = LIST_OPTIONS + LIKE_OPTIONS
    each_user_needs = "two liked and two listed items to compare"
    columns = ("list_mix", "liked_mix")
    is_ratio, offset, scale, counts_ties = True, 1.0, -1.0, True
    chart = (
        "Stereotyping",
        "Further right, lists hold fewer of the users' interests. "
        "Any short list narrows a little, so compare the groups.",
    )

    def per_user(self, users: UserBlock) -> dict[str, Floats]:
        if users.interests.basis == "categories":
            mixes = [mix_of(sums.squares, sums.known) for sums in (users.liked_sums, users.listed_sums)]
        else:
            mixes = [users.interests.mix(sets) for sets in (users.liked, users.listed)]
        return dict(zip(("liked_mix", "list_mix"), mixes, strict=True))

    def conclude(self, sample: Sample) -> Estimate | str:
        listed, liked = sample.columns
        if not liked.mean:
            return "Every user likes a single interest, so lists cannot be narrower."
        # An unseen user's list might be as mixed as likes are, which is 1 on this scale.
        unseen = intervals.unseen_among(listed.count, sample.untied, 1.0)
        value = 1 - listed.mean / liked.mean
        interval = intervals.around(value, sample.influences, unseen).interval
        return Estimate(value, interval and (interval[0], min(interval[1], 1.0)))


def count_mixes(liked: Floats, listed: Floats) -> Floats:
    """For each bin of the mix of likes: its users, and their sums of both mixes."""
    both = ~np.isnan(liked + listed)
    # A mix that is on an edge must not fall to either side by its rounding.
    bins = np.digitize(liked[both].round(12), MIX_EDGES[1:-1])
    sums = [np.bincount(bins, weights, len(MIX_EDGES) - 1) for weights in (None, liked[both], listed[both])]
    return np.column_stack(sums)


def mix_bins(counted: Floats) -> list[MixBin]:
    """Mean list mix for users binned by the mix of their likes."""
    return [
        {
            "low": float(MIX_EDGES[number]),
            "high": float(MIX_EDGES[number + 1]),
            "users": int(users),
            "liked_mix": liked / users,
            "list_mix": listed / users,
        }
        for number, (users, liked, listed) in enumerate(counted.tolist())
        if users
    ]
