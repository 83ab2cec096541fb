"""Where items lie among interests, how mixed a set of items is, and which interests a user holds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, divide, pattern, row_sizes, unit_rows
from recaudit.data.products import entries_of_at_least
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.scoring.vector_model import VectorModel

FEWEST_LIKES = 3
ONE_IN = 5


@dataclass(frozen=True)
class Interests:
    """A unit vector for each item, or a zero vector for one that is left out."""

    directions: Floats | None = None
    """None for the items' categories, which `category_sums` adds up."""
    known: Floats | None = None

    @property
    def basis(self) -> str:
        return "categories" if self.directions is None else "embeddings"

    def mix(self, sets: Sparse) -> Floats:
        return mix_of(np.square(sets @ self.directions).sum(axis=1), sets @ self.known)


class HeldInterests(NamedTuple):
    """Users × categories, with entries only for users who have a list."""

    shares: Sparse
    """Each interest's share of the user's liked items."""
    served: Sparse

    @classmethod
    def of(cls, likes: Sparse, totals: Ints, shown: Sparse, has_list: Bools) -> "HeldInterests":
        """`likes` and `shown` count each user's items by category, and `totals` all that they like."""
        fewest = np.where(has_list, np.maximum(FEWEST_LIKES, -(-totals // ONE_IN)), np.inf)
        shares, is_served = entries_of_at_least(likes, fewest, shown)
        shares.data /= np.repeat(totals, row_sizes(shares))
        return cls(shares, pattern(shares, is_served))


def mix_of(squares: Floats, sizes: Floats) -> Floats:
    """Mean of 1 − cosine over each set's pairs: 1 − (|Σx|² − n) / (n(n − 1)). NaN under two items."""
    mix = 1 - divide(squares - sizes, sizes * (sizes - 1))
    # A set with one interest must come out as exactly 0, since the mix is also a denominator.
    return np.where(mix < 1e-12, 0.0, mix)


def embedding_interests(items: Vectors, item_count: int) -> Interests:
    directions = np.zeros((item_count, items.values.shape[1]))
    directions[items.rows] = unit_rows(items.values - items.values.mean(axis=0, dtype=np.float64))
    return Interests(directions, np.where(directions.any(axis=1), 1.0, 0.0))


def interests_of(snapshot: Snapshot, model: VectorModel | None) -> Interests | None:
    """From categories, else from the model's own vectors."""
    if snapshot.categories:
        return Interests()
    return embedding_interests(model.items, len(snapshot.item_ids)) if model else None
