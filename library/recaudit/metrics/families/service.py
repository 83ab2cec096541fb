"""Whether users get a list at all, and one that has something new or wanted in it."""

import numpy as np

from recaudit.core.arrays import Floats, divide, row_sizes
from recaudit.data.lists import lengths_of
from recaudit.data.products import are_members
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.metric import Metric, UserShare, register
from recaudit.report.rows import Interval
from recaudit.stats import intervals

SHOWN_PREFIX = "shown_rate:"
"""Starts the name of each watched category's column in the per-user table."""


@register
class ServedShare(UserShare):
    """Share of users who have a list that is not empty.

    users with a listed item / users

    >>> audit(ratings={"u": ["a"], "v": ["b"]}, recommendations={"u": ["b"]}).metric("served_share").value
    0.5
    """

    name = "served_share"
    label = "Users with a list"
    better = "higher"
    is_share = True
    defined_by = ()
    needs = ("lists", "everyone")

    def per_user(self, users: UserBlock) -> Floats:
        return np.asarray(lengths_of(users.lists) > 0, np.float64)


@register
class ListFill(UserShare):
    """Mean share of the k places that hold a distinct catalogue item, over users who have a list.

    distinct listed items / k

    >>> audit(recommendations={"u": ["a", "b", "a"]}, options={"k": 4}).metric("list_fill").value
    0.5
    """

    name = "list_fill"
    label = "Places filled"
    better = "higher"
    is_share = True

    def per_user(self, users: UserBlock) -> Floats:
        filled = row_sizes(users.listed)
        return divide(filled, users.k * (filled > 0))


@register
class SeenShare(UserShare):
    """Mean share of a list that is already in the user's profile.

    listed items that the user rated / listed items

    >>> audit(ratings={"u": ["a"], "v": ["b"]}, recommendations={"u": ["a", "b"]}).metric("seen_share").value
    0.5
    """

    name = "seen_share"
    label = "Already seen"
    better = "lower"
    is_share = True
    needs = ("lists", "ratings")

    def per_user(self, users: UserBlock) -> Floats:
        return divide(are_members(users.lists, users.rated).sum(axis=1), row_sizes(users.listed))


@register
class ShownRate(Metric):
    """Share of users whose list holds an item of a category in `options.watch_categories`.

    users shown the category / users

    >>> items, lists = {"item_id": ["a", "b"], "genres": ["Jobs", "Cars"]}, {"u": ["a"], "v": ["b"]}
    >>> report = audit(items=items, recommendations=lists, options={"watch_categories": ["Jobs"]})
    >>> report.metric("shown_rate", {"@category": "Jobs"}).value
    0.5
    """

    name = "shown_rate"
    label = "Users shown the category"
    subject = "users"
    better = "higher"
    is_share = True

    def widen(self, value: float, interval: Interval, count: int, tail: float) -> Interval:
        return intervals.widen_share(value, interval, tail)


def shown_columns(users: UserBlock, watched: list[str]) -> dict[str, Floats]:
    """For each watched category, 1 where a list holds an item of it."""
    names, columns = users.categories.names, {}
    for name in watched:
        is_listed = users.listed_sums.counts @ np.array([each == name for each in names], np.float64) > 0
        columns[SHOWN_PREFIX + name] = is_listed.astype(np.float64)
    return columns
