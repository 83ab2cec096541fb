"""Accuracy of lists against held-out interactions."""

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, divide, pattern, row_sizes
from recaudit.data.lists import rank_discounts


def accuracy_values(lists: Ints, holdout: Sparse, k: int) -> dict[str, Floats]:
    """Precision, recall and NDCG at k: NaN for a user with nothing held out, 0 for one with no list."""
    users, ranks = np.nonzero(lists >= 0)
    hits = np.zeros(lists.shape)
    if len(users):
        hits[users, ranks] = pattern(holdout)[users, lists[users, ranks]]
    relevant, discounts = row_sizes(holdout), rank_discounts(k)
    ideal = np.concatenate([[0], np.cumsum(discounts)])[np.minimum(relevant, k)]
    return {
        "precision": divide(hits.sum(axis=1), k * (relevant > 0)),
        "recall": divide(hits.sum(axis=1), relevant),
        "ndcg": divide((hits * discounts[: lists.shape[1]]).sum(axis=1), ideal),
    }
