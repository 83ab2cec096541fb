"""Sets ratings aside, by a seeded choice that follows the ids."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recaudit.core.arrays import Ints, Sparse, pattern, row_sizes
from recaudit.core.sampling import stable_keys
from recaudit.data.profiles import profiles_of
from recaudit.data.snapshot import Snapshot
from recaudit.recommenders.matrices import entries, entry_rows
from recaudit.recommenders.options import TrainingOptions


class PairKeys:
    """A pseudo-random sort key for each pair of a user and an item."""

    def __init__(self, snapshot: Snapshot, seed: int, purpose: str) -> None:
        self._users = stable_keys(snapshot.user_ids, seed, f"u{purpose}")
        self._items = stable_keys(snapshot.item_ids, seed, f"i{purpose}")

    def of(self, users: Ints, items: Ints) -> NDArray[np.uint64]:
        sums = self._users[users] + self._items[items]
        return np.asarray(pd.util.hash_array(sums.ravel()).reshape(sums.shape))


def split_ratings(snapshot: Snapshot, share: float, seed: int) -> tuple[Sparse, Sparse]:
    """Ratings to train on, and `share` of each user's, to the nearest whole, held out. One always stays."""
    ratings = snapshot.ratings
    assert ratings is not None
    users, sizes = entry_rows(ratings), row_sizes(ratings)
    shuffled = np.lexsort((PairKeys(snapshot, seed, "split").of(users, ratings.indices), users))
    held = np.zeros(ratings.nnz, bool)
    quota = np.minimum(np.floor(share * sizes + 0.5), sizes - 1)
    held[shuffled] = np.arange(ratings.nnz) - ratings.indptr[users] < quota[users]
    return entries(ratings, ~held), entries(ratings, held)


def hold_out(snapshot: Snapshot, share: float, options: TrainingOptions) -> Snapshot:
    """The snapshot after a split. Its holdout is the liked part of the rest: a disliked item is no hit."""
    assert snapshot.ratings is not None
    kept, held = split_ratings(snapshot, share, options.seed)
    liked = profiles_of(snapshot.ratings, snapshot.explicit, snapshot.catalog, options.liked_threshold).liked
    return replace(snapshot, ratings=kept, holdout=Sparse(pattern(held) * liked))
