"""Lists are users × ranks arrays of item numbers, with −1 for an empty rank."""

from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse


class Candidates(NamedTuple):
    """Each user's best items by rank, −1 where there is none."""

    items: Ints
    scores: Floats | None = None
    """Over the user's score for an average item. None when only the order is known."""


def as_matrix(lists: Ints, item_count: int) -> Sparse:
    """Users × items, 0/1."""
    starts, items = flattened(lists)
    return Sparse((np.ones(len(items), np.float32), items, starts), (len(lists), item_count))


def flattened(lists: Ints) -> tuple[Ints, Ints]:
    """Where each list starts among all their items, and those."""
    filled, kind = lists >= 0, np.int32 if lists.size < 2**31 else np.int64
    if filled.all():
        return np.arange(len(lists) + 1, dtype=kind) * lists.shape[1], lists.flatten()
    return np.append(0, np.cumsum(filled.sum(axis=1))).astype(kind), lists[filled]


def outside(lists: Ints, catalog: Bools) -> Bools:
    """Users × ranks: whether there is an item that the catalogue lacks."""
    return np.zeros(lists.shape, bool) if catalog.all() else np.append(~catalog, False).take(lists)


def rank_discounts(ranks: int) -> np.ndarray:
    return np.asarray(1.0 / np.log2(np.arange(ranks) + 2.0))
