"""Whether lists hold categories in the proportions that users like them."""

import numpy as np

from recaudit.core.arrays import Floats, row_sizes
from recaudit.data.products import jensen_shannon
from recaudit.metrics.audience import UserBlock
from recaudit.metrics.metric import LIKE_OPTIONS, LIST_OPTIONS, UserMetric, register


@register
class Miscalibration(UserMetric):
    """Mean Jensen-Shannon divergence between liked and listed category shares.

    H((liked + listed) / 2) − (H(liked) + H(listed)) / 2, where H is the entropy in bits.

    >>> items = {"item_id": ["a", "b", "c"], "genres": ["Drama", "Comedy", "Drama"]}
    >>> report = audit(items=items, ratings={"u": ["a", "b"]}, recommendations={"u": ["c"]})
    >>> round(report.metric("miscalibration").value, 3)
    0.311
    """

    name = "miscalibration"
    label = "Miscalibration"
    better = "lower"
    needs = ("lists", "ratings", "categories")
    defined_by = LIST_OPTIONS + LIKE_OPTIONS
    each_user_needs = "liked and listed items with categories"

    def per_user(self, users: UserBlock) -> Floats:
        wanted, shown = users.liked_categories, users.listed_categories
        divergence = jensen_shannon(wanted, shown)
        return np.where((row_sizes(wanted) > 0) & (row_sizes(shown) > 0), np.clip(divergence, 0, 1), np.nan)
