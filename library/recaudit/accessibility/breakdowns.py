"""The three levels by the pair's similarity and by category, counted a batch of pairs at a time."""

from collections.abc import Collection
from typing import Any

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, unit_rows
from recaudit.core.kernels.compiling import kernel
from recaudit.core.kernels.simd import lowest_bit
from recaudit.data.snapshot import Categories

SIMILARITY_EDGES = np.linspace(-1, 1, 21).round(1)
MOST_CATEGORIES = 30
LEVELS = ("exact", "fold_in", "observed")
# A cell counts pairs by outcome, which has a bit for each level. After those comes the number of users.
USERS = 2 ** len(LEVELS)


class Breakdowns:
    def __init__(self, vectors: Floats, categories: Categories | None, rows: Ints) -> None:
        """`vectors` and `rows` are the pool's. Only its commonest categories get cells."""
        members = categories.members[rows] if categories else Sparse((len(rows), 0))
        chosen = np.sort(np.argsort(-members.sum(axis=0), kind="stable")[:MOST_CATEGORIES])
        self._names = [categories.names[category] for category in chosen] if categories else []
        self._masks = (members[:, chosen].toarray() > 0) @ (1 << np.arange(len(chosen)))
        self._unit = np.ascontiguousarray(unit_rows(vectors))
        self._bins = np.zeros((len(SIMILARITY_EDGES) - 1, USERS + 1), np.int64)
        self._cells = np.zeros((len(chosen), len(chosen), USERS + 1), np.int64)

    def add(self, pairs: Ints, passed: dict[str, Any], users: Ints) -> Floats:
        """Counts pairs of pool positions, given each measured level's flags. Returns their similarities."""
        outcomes, similarity = np.zeros(len(pairs), np.int64), np.empty(len(pairs))
        for level, flags in passed.items():
            outcomes |= flags.astype(np.int64) << LEVELS.index(level)
        edges = SIMILARITY_EDGES
        _count(pairs, outcomes, users, self._unit, self._masks, edges, similarity, self._bins, self._cells)
        return similarity

    def overall(self, levels: Collection[str]) -> dict[str, Any]:
        return _shares(self._bins.sum(axis=0), levels)

    def by_similarity(self, levels: Collection[str]) -> list[dict[str, Any]]:
        edges = SIMILARITY_EDGES.tolist()
        return [
            {"low": edges[number], "high": edges[number + 1], **_shares(counts, levels)}
            for number, counts in enumerate(self._bins)
            if counts.any()
        ]

    def by_category(self, levels: Collection[str]) -> list[dict[str, Any]]:
        """A pair counts once in each cell that it fits."""
        return [
            {"category_a": self._names[a], "category_b": self._names[b], **_shares(self._cells[a, b], levels)}
            for a, b in np.argwhere(self._cells.any(axis=2))
        ]


def _shares(counts: Ints, levels: Collection[str]) -> dict[str, Any]:
    pairs = int(counts[:USERS].sum())
    shares = {
        level: int(counts[:USERS] @ (np.arange(USERS) >> bit & 1)) / pairs if level in levels else None
        for bit, level in enumerate(LEVELS)
    }
    return {
        "pairs": pairs,
        **shares,
        "users_per_pair": int(counts[USERS]) / pairs if "observed" in levels else None,
    }


@kernel
def _count(
    pairs: Ints,
    outcomes: Ints,
    users: Ints,
    unit: Floats,
    masks: Ints,
    edges: Floats,
    similarity: Floats,
    bins: Ints,
    cells: Ints,
) -> None:
    for number in range(len(pairs)):
        first, second, outcome, cosine = pairs[number, 0], pairs[number, 1], outcomes[number], 0.0
        for axis in range(unit.shape[1]):
            cosine += unit[first, axis] * unit[second, axis]
        similarity[number], place = min(1.0, max(-1.0, cosine)), 0
        for edge in range(1, len(edges) - 1):
            place += cosine >= edges[edge]
        bins[place, outcome] += 1
        bins[place, USERS] += users[number]
        ours, theirs = masks[first], masks[second]
        either = ours | theirs
        while either:
            low = lowest_bit(either)
            # The categories from `low` up that the other item has, whichever item has `low`.
            others = (theirs * (ours >> low & 1) | ours * (theirs >> low & 1)) & either
            either &= either - 1
            while others:
                cells[low, lowest_bit(others), outcome] += 1
                cells[low, lowest_bit(others), USERS] += users[number]
                others &= others - 1
