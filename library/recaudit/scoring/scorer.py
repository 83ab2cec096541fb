"""What the model as it is makes of other lists.

Scores are taken over the user's score for an average item. Adding a constant to a model's scores then changes
nothing, and a list of random items retains none of the score.
"""

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.kernels.threads import Tick, map_blocks
from recaudit.data.lists import rank_discounts
from recaudit.data.snapshot import Vectors
from recaudit.recommenders.export import without_biases
from recaudit.recommenders.interface import Candidates
from recaudit.recommenders.least_squares import pair_scores
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel

AVERAGED_ITEMS = 2048
"""A maximum over vectors has no closed-form mean, so that mean is over this many evenly spaced items."""


class ModelScores:
    def __init__(self, model: VectorModel, user_count: int) -> None:
        assert model.users is not None
        self.model, self.user_count = model, user_count
        users, self._items = without_biases(model)
        self.users = Vectors(model.users.rows, users)
        if users.shape[1] == 1:
            typical = self._items.mean(axis=0, keepdims=True, dtype=np.float64)
        else:
            typical = self._items[:: -(-len(self._items) // AVERAGED_ITEMS)].astype(np.float64)
        blocks = map_blocks(lambda rows: (users[rows] @ typical.T).max(axis=1).mean(axis=1), len(users), 256)
        self._averages = np.concatenate(list(blocks))

    def candidates(self, depth: int, seen: Sparse | None, tick: Tick) -> Candidates:
        best, scores = top_k(self.model, depth, seen, tick)
        shape = (self.user_count, best.shape[1])
        items, relative = np.full(shape, -1, np.int32), np.zeros(shape)
        items[self.users.rows], relative[self.users.rows] = best, scores - self._averages[:, None]
        return Candidates(items, relative)

    def total(self, lists: Ints) -> float:
        lists = lists[self.users.rows]
        users, ranks = np.nonzero(lists >= 0)
        items = np.searchsorted(self.model.items.rows, lists[users, ranks])
        scores = pair_scores(self.users.values, self._items, users, items).max(axis=1)
        return float((scores - self._averages[users]).sum())


def scores_of(candidates: Candidates) -> Floats:
    """0 for an empty rank. Lists that come with no scores are worth 1 / log₂(rank + 1) an item."""
    items, scores = candidates
    return np.where(items >= 0, rank_discounts(items.shape[1]) if scores is None else scores, 0.0)
