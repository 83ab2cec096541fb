"""Accuracy of lists against held-out interactions. A user with held-out items and no list scores 0."""

import numpy as np

from recaudit.core.arrays import Floats, Ints, divide, row_sizes
from recaudit.data.lists import rank_discounts
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.metric import UserShare, register


class Accuracy(UserShare):
    better = "higher"
    needs = ("lists", "holdout")
    section = "accuracy"
    each_user_needs = "held-out items"

    def per_user(self, users: UserBlock) -> Floats:
        return self.score(users.hits, row_sizes(users.held_out), users.k)

    def score(self, hits: Floats, sizes: Ints, k: int) -> Floats:
        """`hits` is users × ranks, and `sizes` counts each user's held-out items."""
        raise NotImplementedError


@register
class Precision(Accuracy):
    """Mean share of the k ranks that hold a held-out item.

    hits / k

    >>> report = audit(recommendations={"u": ["a", "b"]}, holdout={"u": ["b", "c", "d"]}, options={"k": 2})
    >>> round(report.metric("precision").value, 3)
    0.5
    """

    name = "precision"
    label = "Precision"

    def score(self, hits: Floats, sizes: Ints, k: int) -> Floats:
        return divide(hits.sum(axis=1), k * (sizes > 0))


@register
class Recall(Accuracy):
    """Mean share of a user's held-out items that are listed.

    hits / held-out items

    >>> report = audit(recommendations={"u": ["a", "b"]}, holdout={"u": ["b", "c", "d"]}, options={"k": 2})
    >>> round(report.metric("recall").value, 3)
    0.333
    """

    name = "recall"
    label = "Recall"

    def score(self, hits: Floats, sizes: Ints, k: int) -> Floats:
        return divide(hits.sum(axis=1), sizes)


@register
class Ndcg(Accuracy):
    """Mean rank-discounted hits on held-out items, over the best possible.

    Σ hit / log₂(rank + 1), over the same sum for a list that starts with the held-out items.

    >>> report = audit(recommendations={"u": ["a", "b"]}, holdout={"u": ["b", "c", "d"]}, options={"k": 2})
    >>> round(report.metric("ndcg").value, 3)
    0.387
    """

    name = "ndcg"
    label = "NDCG"

    def score(self, hits: Floats, sizes: Ints, k: int) -> Floats:
        discounts = rank_discounts(k)
        ideal = np.concatenate([[0], np.cumsum(discounts)])[np.minimum(sizes, k)]
        return divide((hits * discounts[: hits.shape[1]]).sum(axis=1), ideal)
