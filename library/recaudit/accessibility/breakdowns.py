"""The three levels by the pair's similarity and by category."""

from typing import Any

import numpy as np
import pandas as pd

from recaudit.arrays import Ints, Sparse
from recaudit.inputs.snapshot import Categories

SIMILARITY_EDGES = np.linspace(-1, 1, 21).round(1)
MOST_CATEGORIES = 30


def _levels(pairs: pd.DataFrame) -> pd.DataFrame:
    counts = pairs["observed_count"].astype(float)
    levels = pairs[["exact", "fold_in"]].astype(float)
    return levels.assign(observed=np.sign(counts), users_per_pair=counts)


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def by_similarity(pairs: pd.DataFrame) -> list[dict[str, Any]]:
    bins = np.digitize(pairs["similarity"], SIMILARITY_EDGES[1:-1])
    return [
        {
            "low": float(SIMILARITY_EDGES[number]),
            "high": float(SIMILARITY_EDGES[number + 1]),
            "pairs": len(rows),
            **{level: _plain(value) for level, value in rows.mean().items()},
        }
        for number, rows in _levels(pairs).groupby(bins)
    ]


def by_category(
    pairs: pd.DataFrame, positions: Ints, categories: Categories, pool: Ints
) -> list[dict[str, Any]]:
    """A cell for each two of the pool's commonest categories. A pair counts once in each cell it fits."""
    members = categories.members[pool]
    chosen = np.sort(np.argsort(-members.sum(axis=0), kind="stable")[:MOST_CATEGORIES])
    flags = members[:, chosen].toarray()
    both = np.einsum("ia,ib->iab", flags, flags).reshape(len(pool), -1)

    def totals(values: Any) -> Any:
        upper = Sparse((values, tuple(positions.T)), (len(pool), len(pool)))
        ordered = flags.T @ (upper @ flags)
        return ordered + ordered.T - (both * (upper @ both)).sum(axis=0).reshape(ordered.shape)

    counts = totals(np.ones(len(pairs)))
    sums = {level: totals(values.to_numpy()) for level, values in _levels(pairs).items()}
    return [
        {
            "category_a": categories.names[chosen[a]],
            "category_b": categories.names[chosen[b]],
            "pairs": int(counts[a, b]),
            **{level: _plain(total[a, b] / counts[a, b]) for level, total in sums.items()},
        }
        for a, b in zip(*np.nonzero(np.triu(counts)), strict=True)
    ]
