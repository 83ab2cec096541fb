"""Per-user measures of how lists narrow a user's interests."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, divide, normalize_rows, row_sizes, unit_rows
from recaudit.core.kernels.threads import kernel
from recaudit.data.snapshot import Categories, Vectors

MIX_EDGES = np.linspace(0, 2, 21).round(1)


@dataclass(frozen=True)
class Interests:
    """A unit vector for each item, or a zero vector for one that is left out."""

    basis: str
    directions: Any
    known: Floats

    def mix(self, sets: Sparse) -> Floats:
        """Mean of 1 − cosine over each set's pairs: 1 − (|Σx|² − n) / (n(n − 1)). NaN under two items."""
        sums, sizes = sets @ self.directions, sets @ self.known
        mix = 1 - divide((sums * sums).sum(axis=1) - sizes, sizes * (sizes - 1))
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


def miscalibration(liked: Sparse, listed: Sparse, categories: Categories) -> Floats:
    """Jensen-Shannon divergence in bits: the entropy of the average less the average entropy."""
    weights = normalize_rows(categories.members)
    wanted, shown = normalize_rows(liked @ weights), normalize_rows(listed @ weights)
    divergence = _entropy((wanted + shown) / 2) - (_entropy(wanted) + _entropy(shown)) / 2
    return np.where((row_sizes(wanted) > 0) & (row_sizes(shown) > 0), np.clip(divergence, 0, 1), np.nan)


def _entropy(shares: Sparse) -> Floats:
    terms = sparse.csr_array(
        (-shares.data * np.log2(shares.data), shares.indices, shares.indptr), shares.shape
    )
    return np.asarray(terms.sum(axis=1))


def blocked_interest_pairs(liked_in_pool: Sparse, fails_fold_in: Bools) -> Floats:
    sizes = row_sizes(liked_in_pool).astype(np.int64)
    starts, items = liked_in_pool.indptr.astype(np.int64), liked_in_pool.indices.astype(np.int64)
    return divide(_count_flagged_pairs(starts, items, fails_fold_in), sizes * (sizes - 1) // 2)


@kernel
def _count_flagged_pairs(starts: Ints, items: Ints, upper_flags: Bools) -> Ints:
    counts = np.zeros(len(starts) - 1, np.int64)
    for user in range(len(counts)):
        for first in range(starts[user], starts[user + 1]):
            for second in range(first + 1, starts[user + 1]):
                counts[user] += upper_flags[
                    min(items[first], items[second]), max(items[first], items[second])
                ]
    return counts


def mix_bins(liked: Floats, listed: Floats) -> list[dict[str, Any]]:
    """Mean list mix for users binned by the mix of their likes."""
    both = ~np.isnan(liked + listed)
    liked, listed = liked[both], listed[both]
    bins = np.digitize(liked, MIX_EDGES[1:-1])
    return [
        {
            "low": float(MIX_EDGES[number]),
            "high": float(MIX_EDGES[number + 1]),
            "users": int((bins == number).sum()),
            "liked_mix": float(liked[bins == number].mean()),
            "list_mix": float(listed[bins == number].mean()),
        }
        for number in np.unique(bins)
    ]
