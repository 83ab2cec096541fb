"""How lists narrow a user's interests."""

import numpy as np

from recaudit.core.arrays import Floats
from recaudit.metrics.audience import UserBlock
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
        return {"liked_mix": users.interests.mix(users.liked), "list_mix": users.interests.mix(users.listed)}

    def conclude(self, sample: Sample) -> Estimate | str:
        listed, liked = sample.columns
        if not liked.mean:
            return "Every user likes a single interest, so lists cannot be narrower."
        # An unseen user's list might be as mixed as likes are, which is 1 on this scale.
        unseen = intervals.unseen_among(listed.count, sample.untied, 1.0)
        value = 1 - listed.mean / liked.mean
        interval = intervals.around(value, sample.influences, unseen).interval
        return Estimate(value, interval and (interval[0], min(interval[1], 1.0)))


def mix_bins(liked: Floats, listed: Floats) -> list[MixBin]:
    """Mean list mix for users binned by the mix of their likes."""
    both = ~np.isnan(liked + listed)
    liked, listed = liked[both], listed[both]
    bins = np.digitize(liked, MIX_EDGES[1:-1])
    return [
        {
            "low": float(MIX_EDGES[number]),
            "high": float(MIX_EDGES[number + 1]),
            "users": int((bins == number).sum()),
            "liked_mix": float(liked[bins == number].mean()),
            "list_mix": float(listed[bins == number].mean()),
        }
        for number in np.unique(bins)
    ]
