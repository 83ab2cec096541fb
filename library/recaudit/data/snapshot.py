"""What is known of items and of some users, validated and aligned on one numbering."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, row_sizes
from recaudit.data.products import some_rows


@dataclass(frozen=True)
class Vectors:
    """Embeddings of the users or items numbered `rows`, ascending.

    `values` is items × dimensions, or users × vectors a user × dimensions.
    """

    rows: Ints
    values: Floats

    def among(self, kept: Ints) -> "Vectors | None":
        """The vectors of those in `kept`, numbered by their place in it."""
        places = np.searchsorted(self.rows, kept)
        present = np.flatnonzero(np.append(self.rows, -1)[places] == kept)
        return Vectors(present, self.values[places[present]]) if len(present) else None


@dataclass(frozen=True)
class Categories:
    names: list[str]
    members: Sparse
    """Items × categories, 0/1."""


@dataclass(frozen=True)
class ItemGroups:
    """Each group has a key and a label. Those of one key stand together, and categories come first."""

    keys: list[str]
    labels: list[str | None]
    members: Sparse
    """Items × groups, 0/1."""

    @cached_property
    def places(self) -> Sparse:
        """`members`, as wide numbers."""
        return self.members.astype(np.float64)

    @cached_property
    def weights(self) -> Sparse:
        """An item splits its weight over its categories, and each of its providers has the whole."""
        members = self.members
        is_category = members.indices < self.keys.count("category")
        items = np.repeat(np.arange(members.shape[0]), row_sizes(members))
        weights = np.where(is_category, 1 / np.maximum(np.bincount(items, is_category), 1)[items], 1.0)
        return Sparse((weights, members.indices, members.indptr), members.shape)

    def group(self, number: int) -> dict[str, str | None]:
        return {self.keys[number]: self.labels[number]}

    def by_key(self) -> dict[str, Ints]:
        codes, keys = pd.factorize(pd.Series(self.keys))
        return {key: np.flatnonzero(codes == code) for code, key in enumerate(keys)}


@dataclass(frozen=True)
class WordVectors:
    words: pd.Index
    """Distinct, in the file's own case."""
    values: Floats


@dataclass(frozen=True)
class UserRows:
    """All that has a row a user."""

    user_ids: pd.Index
    ratings: Sparse | None
    """Users × items. A stored zero is a rating. Values may be int8 or float32, if that is exact."""
    holdout: Sparse | None
    user_vectors: Vectors | None
    users: pd.DataFrame
    """The columns of the `users` table, as text."""

    def take(self, kept: Ints) -> Self:
        """Of the users with these ascending numbers."""
        return self if len(kept) == len(self.user_ids) else self.at(kept)

    def at(self, rows: Ints | slice) -> Self:
        """In any order. A slice copies nothing but vectors."""
        return replace(
            self,
            user_ids=self.user_ids[rows],
            ratings=None if self.ratings is None else some_rows(self.ratings, rows),
            holdout=None if self.holdout is None else some_rows(self.holdout, rows),
            user_vectors=self.user_vectors and self.user_vectors.among(np.arange(len(self.user_ids))[rows]),
            users=self.users.iloc[rows].reset_index(drop=True),
        )


@dataclass(frozen=True)
class Snapshot(UserRows):
    """Ids are sorted as text, so the lower number wins a tie and row order never matters."""

    item_ids: pd.Index
    catalog: Bools
    catalog_known: bool
    """False when only lists name items, which says nothing of the items never listed."""
    explicit: bool
    item_vectors: Vectors | None
    item_biases: Floats | None
    """Aligned with `item_vectors`."""
    items: pd.DataFrame
    """A row an item, with whichever of `title`, `provider`, `merit` and `text` were given."""
    categories: Categories | None
    attributes: dict[str, Categories] = field(default_factory=dict)
    """Labels of items other than categories, by kind: `tags`, `authors` and so on."""
    word_vectors: WordVectors | None = None
    item_groups: ItemGroups | None = None

    def with_users(self, rows: UserRows) -> Self:
        return replace(self, **{each.name: getattr(rows, each.name) for each in fields(UserRows)})

    def with_items(self, kept: Ints) -> Self:
        """Of the items with these ascending numbers, which hold all that are rated. It has no vectors."""

        def narrowed(matrix: Sparse | None) -> Sparse | None:
            if matrix is None:
                return None
            columns = np.searchsorted(kept, matrix.indices).astype(matrix.indices.dtype)
            return Sparse((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(kept)))

        def of_kept(sets: Categories) -> Categories:
            return Categories(sets.names, sets.members[kept])

        snapshot = replace(self, item_vectors=None, item_biases=None, user_vectors=None)
        if len(kept) == len(self.item_ids):
            return snapshot
        return replace(
            snapshot,
            item_ids=self.item_ids[kept],
            catalog=self.catalog[kept],
            ratings=narrowed(self.ratings),
            holdout=narrowed(self.holdout),
            items=self.items.iloc[kept].reset_index(drop=True),
            categories=self.categories and of_kept(self.categories),
            attributes={kind: of_kept(sets) for kind, sets in self.attributes.items()},
            item_groups=self.item_groups
            and replace(self.item_groups, members=self.item_groups.members[kept]),
        )

    def for_measuring(self) -> Self:
        """Less what only training, proofs and the report need, so that steps carry little."""
        items = self.items.drop(columns=["title", "text"], errors="ignore")
        return replace(
            self, items=items, item_vectors=None, item_biases=None, attributes={}, word_vectors=None
        )

    def titles(self, items: Ints) -> list[str | None]:
        if "title" not in self.items:
            return [None] * len(items)
        return [None if pd.isna(title) else title for title in self.items["title"].iloc[items]]
