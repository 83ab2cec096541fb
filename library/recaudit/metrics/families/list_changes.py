"""Metrics of how lists differ from the baseline's. The gate measures them, and they are in `comparison`."""

from recaudit.metrics.metric import ItemGroupMetric, Metric, register


@register
class StaleShare(Metric):
    """Of users whose profile changed since the baseline, the share whose list did not.

    active users with the baseline's list / active users

    >>> lists, options = {"u": ["a"], "v": ["b"], "w": ["c"]}, {"k": 1, "min_group_size": 1}
    >>> earlier = audit(ratings={"u": ["b"], "v": ["c"], "w": ["a"]}, recommendations=lists, options=options)
    >>> ratings = {"u": ["b", "c"], "v": ["c"], "w": ["a"]}
    >>> report = audit(ratings=ratings, recommendations=lists, options=options, baseline=earlier)
    >>> report.metric("stale_share").value
    1.0
    """

    name = "stale_share"
    label = "Stale lists"
    subject = "users"
    better = "lower"
    is_share = True
    needs_baseline = True


@register
class ReversedShare(Metric):
    """Mean share of the pairs of items on both a user's lists whose order is the reverse of the baseline's.

    swapped pairs / pairs on both lists; 0.5 if the two orders are unrelated.

    >>> earlier = audit(recommendations={"u": ["a", "b", "c"]})
    >>> audit(recommendations={"u": ["c", "b", "a"]}, baseline=earlier).metric("reversed_share").value
    1.0
    """

    name = "reversed_share"
    label = "Order reversed"
    subject = "users"
    better = "lower"
    is_share = True
    needs_baseline = True


@register
class ForeignShare(Metric):
    """The share of a group's places in which another group's items have replaced its own.

    The lesser of two shares: of its places, those on items that the baseline often showed to another group
    and never to it; and of its baseline places, those on items that it often got and now never does.

    >>> users = {"user_id": range(40), "market": ["north", "south"] * 20}
    >>> earlier = audit(users=users, recommendations={n: ["ab"[n % 2], "c"] for n in range(40)})
    >>> swapped = {n: ["ba"[n % 2], "c"] for n in range(40)}
    >>> report = audit(users=users, recommendations=swapped, baseline=earlier)
    >>> report.metric("foreign_share", {"market": "north"}).value
    0.5
    """

    name = "foreign_share"
    label = "Share of other users' items"
    subject = "users"
    better = "lower"
    is_share = True
    needs_baseline = True


@register
class ExposureGrowth(ItemGroupMetric):
    """How many times its baseline share of the list places an item group has now.

    share now / the larger of the baseline's share and 0.5%

    >>> items = {"item_id": ["a", "b", "c"], "provider": ["P", "Q", "Q"]}
    >>> earlier = audit(items=items, recommendations={"u": ["a", "b"]})
    >>> report = audit(items=items, recommendations={"u": ["b", "c"]}, baseline=earlier)
    >>> report.metric("exposure_growth", {"provider": "Q"}).value
    2.0
    """

    name = "exposure_growth"
    label = "Growth in list places"
    better = "lower"
    needs_baseline = True
