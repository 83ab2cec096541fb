"""Whether lists exaggerate the category that sets a group apart."""

import numpy as np
from scipy.special import ndtri

from recaudit.core.arrays import Floats, Ints, Sparse, normalize_rows, row_sizes
from recaudit.data.snapshot import Categories
from recaudit.metrics.metric import LIKE_OPTIONS, LIST_OPTIONS, Metric, register
from recaudit.report.lists import CategoryShare, Signature
from recaudit.report.rows import Group, MetricRow
from recaudit.stats import intervals

FALSE_SIGNATURE_RATE = 0.05
SHOWN_CATEGORIES = 12


@register
class Amplification(Metric):
    """Share of the group's signature category in its lists, less that in its likes.

    The signature is the category that the group likes most beyond other users. Half of the group chooses
    it, and the other half gives the mean of listed share − liked share.

    >>> users = {"user_id": range(80), "club": ["x", "y"] * 40}
    >>> items = {"item_id": ["a", "b", "c"], "genres": ["Drama", "Comedy", "Drama"]}
    >>> likes = {user: ["b"] if user % 2 else ["a", "b"] for user in range(80)}
    >>> lists = {user: ["c"] for user in range(80)}
    >>> inputs = {"users": users, "items": items, "ratings": likes, "recommendations": lists}
    >>> audit(**inputs, options={"group_by": ["club"]}).metric("amplification", {"club": "x"}).value
    0.5
    """

    name = "amplification"
    label = "Amplification"
    subject = "users"
    better = "zero"
    defined_by = LIST_OPTIONS + LIKE_OPTIONS


class CategoryShares:
    """Each user's liked and listed category shares, as factors: no users × categories table exists."""

    def __init__(self, liked: Sparse, listed: Sparse, categories: Categories, everyone: Ints) -> None:
        self.names = categories.names
        labelled = np.flatnonzero(row_sizes(categories.members))
        self.weights = normalize_rows(categories.members[labelled]).tocsc()
        self.liked, self.listed = normalize_rows(liked[:, labelled]), normalize_rows(listed[:, labelled])
        has_likes = row_sizes(self.liked) > 0
        self.has_both = has_likes & (row_sizes(self.listed) > 0)
        self.population = has_likes & np.isin(np.arange(len(has_likes)), everyone)
        self.liked_total = np.asarray(self.population.astype(float) @ self.liked @ self.weights)

    def amplification(self, group: Group, members: Ints) -> tuple[MetricRow, Signature | None]:
        """The row, and the signature behind it. `members` come in a seeded random order."""
        usable = members[self.has_both[members]]
        choosing, measuring = usable[: len(usable) // 2], usable[len(usable) // 2 :]
        signature = self._signature(choosing, members)
        row = MetricRow(name="amplification", subject="users", group=group, n=len(measuring))
        if signature is None:
            return row.model_copy(
                update={"reason": "No category sets this group apart from other users."}
            ), None
        liked = self._share(self.liked[measuring], signature)
        listed = self._share(self.listed[measuring], signature)
        estimate = intervals.mean(listed - liked)
        return row.model_copy(update=vars(estimate)), {
            "group": group,
            "category": self.names[signature],
            "liked_share": float(liked.mean()),
            "list_share": float(listed.mean()),
        }

    def comparison(self, members: Ints) -> list[CategoryShare]:
        """The group's main categories, as liked and as listed."""
        usable = np.sort(members[self.has_both[members]])
        if not len(usable):
            return []
        liked, listed = (self._total(side[usable]) / len(usable) for side in (self.liked, self.listed))
        return [
            {"category": self.names[c], "liked_share": float(liked[c]), "list_share": float(listed[c])}
            for c in np.argsort(-np.maximum(liked, listed), kind="stable")[:SHOWN_CATEGORIES]
        ]

    def _signature(self, choosing: Ints, members: Ints) -> int | None:
        """The category of largest excess, if chance among this many categories does not explain it."""
        others = self.population.copy()
        others[members] = False
        if not len(choosing) or not others.any():
            return None
        elsewhere = (
            self.liked_total - self._total(self.liked[members[self.population[members]]])
        ) / others.sum()
        excess = self._total(self.liked[choosing]) / len(choosing) - elsewhere
        best = int(np.argmax(excess))
        shares = self._share(self.liked, best)
        error = np.sqrt(
            shares[choosing].var() / max(len(choosing) - 1, 1) + shares[others].var() / others.sum()
        )
        return best if excess[best] > 1e-9 - ndtri(FALSE_SIGNATURE_RATE / len(self.names)) * error else None

    def _total(self, users: Sparse) -> Floats:
        return np.asarray(users.sum(axis=0) @ self.weights)

    def _share(self, users: Sparse, category: int) -> Floats:
        return np.asarray(users @ self.weights[:, [category]].toarray().ravel())
