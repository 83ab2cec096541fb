"""Finds interests, and draws pairs of them that have no close item in common."""

from collections.abc import Callable

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse
from recaudit.data.snapshot import Categories

POOL, ANCHORS, INTEREST = 2500, 500, 40
FEWEST_ITEMS = 8
"""The larger part of a history."""

DrawPair = Callable[[np.random.Generator], tuple[Ints, Ints] | None]
"""The items of two interests, in the order that histories take them. None if those it tried overlap."""


def most_liked(likes: Ints, catalog: Bools) -> Ints:
    liked = np.flatnonzero(catalog & (likes > 0))
    return liked[np.argsort(-likes[liked], kind="stable")[:POOL]]


def liked_together(liked: Sparse, pool: Ints) -> Floats:
    """Pool × pool: how many users like both."""
    among = Sparse(liked[:, pool], dtype=np.float32)
    return np.asarray((among.T @ among).toarray())


def by_likes(pool: Ints, together: Floats) -> DrawPair:
    """An interest is a much liked item and those nearest to it, by the cosine of who likes them."""
    lengths = np.sqrt(together.diagonal())
    size = min(INTEREST, max(FEWEST_ITEMS, len(pool) // 10))

    def around(item: int) -> Ints:
        cosines = together[item] / lengths
        nearest = np.argsort(-cosines, kind="stable")[:size]
        return np.asarray(pool[nearest[cosines[nearest] > 0]])

    def draw(random: np.random.Generator) -> tuple[Ints, Ints] | None:
        if not len(pool):
            return None
        first, second = map(around, random.integers(min(ANCHORS, len(pool)), size=2))
        return None if np.isin(first, second).any() else (first, second)

    return draw


def by_category(categories: Categories, catalog: Bools) -> DrawPair:
    """An interest is the items of one category that are not in the pair's other."""
    members = Sparse(categories.members.T)
    sets = [items[catalog[items]] for items in np.split(members.indices, members.indptr[1:-1])]
    sets = [items for items in sets if len(items) >= FEWEST_ITEMS]

    def draw(random: np.random.Generator) -> tuple[Ints, Ints] | None:
        if not sets:
            return None
        first, second = (random.permutation(sets[number]) for number in random.integers(len(sets), size=2))
        return first[~np.isin(first, second)], second[~np.isin(second, first)]

    return draw
