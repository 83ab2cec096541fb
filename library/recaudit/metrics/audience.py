"""What metrics are worked out from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, pattern, row_sizes
from recaudit.data.lists import ListTable, as_matrix
from recaudit.data.products import CategorySums, are_members, category_sums, some_rows
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Categories, Snapshot, UserRows
from recaudit.metrics.interests import HeldInterests, Interests

Need = Literal["lists", "ratings", "holdout", "categories", "interests", "fold_in", "clicks", "everyone"]
NEED_PHRASES: dict[Need, str] = {
    "ratings": "ratings",
    "holdout": "holdout",
    "categories": "an items table with categories",
    "interests": "either item categories or item_embeddings",
    "fold_in": "item_embeddings with the fold_in level",
    "clicks": "a clicked column in impressions",
    "everyone": "a snapshot: a log holds only the users who were served",
}


class FoldInFailures(NamedTuple):
    pool: Ints
    fails: Bools
    """Pool × pool, upper triangle."""


@dataclass(frozen=True)
class Audience:
    """What is known about users and items whichever lists they get."""

    snapshot: Snapshot
    profiles: Profiles | None
    interests: Interests | None = None
    fold_in: FoldInFailures | None = None
    has_lists: bool = False
    is_log: bool = False
    has_clicks: bool = False

    def has(self, need: Need) -> bool:
        inputs = {
            "ratings": self.profiles,
            "holdout": self.snapshot.holdout,
            "categories": self.snapshot.categories,
            "interests": self.interests,
            "fold_in": self.fold_in,
        }
        facts = {"lists": self.has_lists, "clicks": self.has_clicks, "everyone": not self.is_log}
        return facts[need] if need in facts else inputs[need] is not None

    def with_users(self, rows: UserRows, liked_threshold: float | None) -> "Audience":
        """Items keep the popularity that they have here."""
        snapshot, profiles = self.snapshot.with_users(rows), self.profiles
        if profiles and snapshot.ratings is not None:
            profiles = profiles.of_users(snapshot.ratings, snapshot.explicit, liked_threshold)
        return replace(self, snapshot=snapshot, profiles=profiles)

    def take(self, kept: Ints) -> "Audience":
        """Of the users with these ascending numbers."""
        if len(kept) == len(self.snapshot.user_ids):
            return self
        profiles = self.profiles
        profiles = profiles and replace(profiles, rated=profiles.rated[kept], liked=profiles.liked[kept])
        return replace(self, snapshot=self.snapshot.take(kept), profiles=profiles)


@dataclass(frozen=True)
class UserBlock:
    """Some lists, each in a row with its user's profile. A metric may read only what its `needs` promise."""

    audience: Audience
    table: ListTable
    """Its `users` are numbered as the audience's."""
    k: int

    @cached_property
    def _owners(self) -> slice | Ints:
        users = self.table.users
        is_stretch = len(users) and (np.diff(users) == 1).all()
        return slice(users[0], users[-1] + 1) if is_stretch else users

    @property
    def clicks(self) -> Ints:
        return _given(self.table.clicks)

    @property
    def lists(self) -> Ints:
        """Users × ranks, with −1 for an empty rank."""
        return _given(self.table.items)

    @cached_property
    def listed(self) -> Sparse:
        """This, `rated`, `liked` and `held_out` are users × items, 0/1."""
        return as_matrix(self.lists, len(self.audience.snapshot.item_ids))

    @cached_property
    def rated(self) -> Sparse:
        return some_rows(self.profiles.rated, self._owners)

    @cached_property
    def liked(self) -> Sparse:
        return some_rows(self.profiles.liked, self._owners)

    @cached_property
    def held_out(self) -> Sparse:
        return pattern(some_rows(_given(self.audience.snapshot.holdout), self._owners))

    @cached_property
    def liked_sums(self) -> CategorySums:
        return category_sums(self.liked, self.categories.members)

    @cached_property
    def listed_sums(self) -> CategorySums:
        return category_sums(self.listed, self.categories.members)

    @property
    def liked_categories(self) -> Sparse:
        """This and `listed_categories` are users × categories, with shares that add up to 1 or nothing."""
        return self.liked_sums.shares

    @property
    def listed_categories(self) -> Sparse:
        return self.listed_sums.shares

    @cached_property
    def held_interests(self) -> HeldInterests:
        likes, shown = self.liked_sums.counts, self.listed_sums.counts
        return HeldInterests.of(likes, row_sizes(self.liked), shown, row_sizes(self.listed) > 0)

    @cached_property
    def hits(self) -> Floats:
        """1 at each rank that holds a held-out item."""
        return are_members(self.lists, self.held_out).astype(np.float64)

    @property
    def profiles(self) -> Profiles:
        """Of all users, for what they say about items."""
        return _given(self.audience.profiles)

    @property
    def categories(self) -> Categories:
        return _given(self.audience.snapshot.categories)

    @property
    def interests(self) -> Interests:
        return _given(self.audience.interests)

    @property
    def fold_in(self) -> FoldInFailures:
        return _given(self.audience.fold_in)


Given = TypeVar("Given")


def _given(value: Given | None) -> Given:
    assert value is not None, "The metric's needs leave out something that it reads."
    return value
