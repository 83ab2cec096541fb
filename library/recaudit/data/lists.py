"""Lists are users × ranks arrays of item numbers, with −1 for an empty rank."""

from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse


class Candidates(NamedTuple):
    """Each user's best items by rank, −1 where there is none."""

    items: Ints
    scores: Floats | None = None
    """Over the user's score for an average item. None when only the order is known."""


def as_matrix(lists: Ints, item_count: int) -> Sparse:
    """Users × items, 0/1."""
    filled = lists >= 0
    starts = np.concatenate([[0], np.cumsum(filled.sum(axis=1))])
    return Sparse((np.ones(starts[-1], np.float32), lists[filled], starts), (len(lists), item_count))


def rank_discounts(ranks: int) -> np.ndarray:
    return np.asarray(1.0 / np.log2(np.arange(ranks) + 2.0))
