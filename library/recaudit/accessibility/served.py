"""What accessibility takes from a log, in which a user has many lists."""

import numpy as np
from scipy import sparse

from recaudit.accessibility.counts import Counts
from recaudit.accessibility.interests import UNIT
from recaudit.core.arrays import Floats, Ints, Sparse, pattern, row_sizes
from recaudit.metrics.audience import UserBlock


def listed_together(lists: Ints, pool: Ints, item_count: int) -> Sparse:
    """Pool × pool, upper triangle: the lists that hold both items."""
    in_pool = np.zeros(item_count + 1, bool)
    in_pool[pool] = True
    entries = np.flatnonzero(in_pool[lists])
    cells = entries // lists.shape[1], np.searchsorted(pool, lists.ravel()[entries])
    members = Sparse((np.ones(len(entries), np.int64), cells), (len(lists), len(pool)))
    return Sparse(sparse.triu(members.T @ members, 1))


def weighted_interests(lists: UserBlock, weights: Floats) -> Counts:
    """As `count_interests`, with a row a list. The `weights` of one user's lists add up to 1."""
    shares, served = lists.held_interests
    chances = 1 - (1 - shares.data) ** np.repeat(row_sizes(lists.listed), row_sizes(shares))
    mirror = Sparse((UNIT * chances, shares.indices, shares.indptr), shares.shape)

    def pairs(rows: Sparse, offset: int = 0) -> Sparse:
        return Sparse(sparse.triu(rows.T @ (sparse.diags_array(weights) @ rows), offset))

    return {
        "interests_held": pairs(pattern(shares)),
        "interests_served": pairs(served),
        "interests_mirror": Sparse(pairs(mirror, 1) + sparse.diags_array(UNIT * (weights @ mirror))),
    }


def in_whole_users(counts: Counts) -> Counts:
    """Weights that add up to 1 on paper may fall short of it, and hide a pair or tip a tie."""
    rounded = {name: each.copy() for name, each in counts.items()}
    for name, each in rounded.items():
        each.data = each.data.round(0 if name == "interests_mirror" else 6)
    return rounded
