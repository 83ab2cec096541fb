"""How far lists lean toward popular items. An item's popularity is the share of users who rated it."""

import numpy as np

from recaudit.core.arrays import Floats, divide
from recaudit.data.profiles import mean_over
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.metric import Direction, UserMetric, UserShare, register


class Popularity(UserMetric):
    needs = ("lists", "ratings")
    section = "popularity"


class Gap(Popularity):
    """Group average popularity, over the users who have both a profile and a list."""

    better: Direction = "lower"
    each_user_needs = "both a profile and a list"
    columns: tuple[str, ...] = ("gap_recommended", "gap_profile")

    def per_user(self, users: UserBlock) -> dict[str, Floats]:
        popularity = users.profiles.popularity
        return {
            "gap_profile": mean_over(users.rated, popularity),
            "gap_recommended": mean_over(users.listed, popularity),
        }


@register
class GapProfile(Gap):
    """Mean popularity of the items that users rated.

    The mean over users of Σ popularity / rated items.

    >>> ratings = {"u": ["hit", "rare"], "v": ["hit"]}
    >>> report = audit(ratings=ratings, recommendations={"u": ["hit"], "v": ["hit"]})
    >>> round(report.metric("gap_profile").value, 3)
    0.875
    """

    name = "gap_profile"
    label = "Popularity of rated items"
    reading = "neutral"
    defined_by = ()
    columns = ("gap_profile", "gap_recommended")


@register
class GapRecommended(Gap):
    """Mean popularity of the items that users are shown.

    The mean over users of Σ popularity / listed items.

    >>> ratings = {"u": ["hit", "rare"], "v": ["hit"]}
    >>> report = audit(ratings=ratings, recommendations={"u": ["hit"], "v": ["hit"]})
    >>> round(report.metric("gap_recommended").value, 3)
    1.0
    """

    name = "gap_recommended"
    label = "Popularity of shown items"


@register
class DeltaGap(Gap):
    """Relative change in popularity from rated to listed items.

    gap_recommended / gap_profile − 1

    >>> ratings = {"u": ["hit", "rare"], "v": ["hit"]}
    >>> report = audit(ratings=ratings, recommendations={"u": ["hit"], "v": ["hit"]})
    >>> round(report.metric("delta_gap").value, 3)
    0.143
    """

    name = "delta_gap"
    label = "ΔGAP"
    better = "zero"
    chart = (
        "Popularity shift (ΔGAP)",
        "Further right, users are pushed toward popular items. "
        "At 1, what they are shown is twice as popular as what they rated.",
    )
    is_ratio, offset = True, -1.0


@register
class LongTailShare(Popularity, UserShare):
    """Mean share of a list outside the most popular fifth of the catalogue.

    listed items outside the head / listed items

    >>> ratings = {"u": ["hit", "rare"], "v": ["hit"]}
    >>> report = audit(ratings=ratings, recommendations={"u": ["hit"], "v": ["rare"]})
    >>> report.metric("long_tail_share").value
    0.5
    """

    name = "long_tail_share"
    label = "Long-tail share"
    better = "higher"
    is_share = True

    def per_user(self, users: UserBlock) -> Floats:
        return mean_over(users.listed, ~users.profiles.head)


@register
class Novelty(Popularity):
    """Mean −log2 popularity of listed items.

    Σ −log₂ popularity / listed items, leaving out items that nobody rated.

    >>> ratings = {"u": ["hit", "rare"], "v": ["hit"]}
    >>> report = audit(ratings=ratings, recommendations={"u": ["hit"], "v": ["rare"]})
    >>> report.metric("novelty").value
    0.5
    """

    name = "novelty"
    label = "Novelty"
    better = "higher"
    each_user_needs = "a listed item that anyone rated"

    def per_user(self, users: UserBlock) -> Floats:
        popularity = np.where(users.lists >= 0, users.profiles.popularity[users.lists], 0.0)
        is_rated = popularity > 0
        return divide(-np.log2(np.where(is_rated, popularity, 1.0)).sum(axis=1), is_rated.sum(axis=1))
