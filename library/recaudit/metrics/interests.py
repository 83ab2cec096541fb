"""Where items lie among interests, and how mixed a set of items is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Floats, Sparse, divide, normalize_rows, row_sizes, unit_rows
from recaudit.data.products import row_sums, summed_over
from recaudit.data.snapshot import Categories, Snapshot, Vectors
from recaudit.scoring.vector_model import VectorModel


@dataclass(frozen=True)
class Interests:
    """A unit vector for each item, or a zero vector for one that is left out."""

    basis: str
    directions: Any
    known: Floats

    def mix(self, sets: Sparse) -> Floats:
        """Mean of 1 − cosine over each set's pairs: 1 − (|Σx|² − n) / (n(n − 1)). NaN under two items."""
        if sparse.issparse(self.directions):
            sums = summed_over(sets, self.directions)
            squares = row_sums(sums, sums.data**2)
        else:
            squares = np.square(sets @ self.directions).sum(axis=1)
        sizes = sets @ self.known
        mix = 1 - divide(squares - sizes, sizes * (sizes - 1))
        # A set with one interest must come out as exactly 0, since the mix is also a denominator.
        return np.where(mix < 1e-12, 0.0, mix)


def category_interests(categories: Categories) -> Interests:
    return Interests(
        "categories", normalize_rows(categories.members).sqrt(), np.sign(row_sizes(categories.members)) * 1.0
    )


def embedding_interests(items: Vectors, item_count: int) -> Interests:
    directions = np.zeros((item_count, items.values.shape[1]))
    directions[items.rows] = unit_rows(items.values - items.values.mean(axis=0, dtype=np.float64))
    return Interests("embeddings", directions, np.where(directions.any(axis=1), 1.0, 0.0))


def interests_of(snapshot: Snapshot, model: VectorModel | None) -> Interests | None:
    """From categories, else from the model's own vectors."""
    if snapshot.categories:
        return category_interests(snapshot.categories)
    return embedding_interests(model.items, len(snapshot.item_ids)) if model else None
