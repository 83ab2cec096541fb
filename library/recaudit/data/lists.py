"""Lists are users × ranks arrays of item numbers, with −1 for an empty rank."""

import numpy as np

from recaudit.core.arrays import Ints, Sparse
from recaudit.core.kernels.threads import Tick, no_tick
from recaudit.core.work import Runner, run_here
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel


def rank_users(
    model: VectorModel,
    user_count: int,
    k: int,
    seen: Sparse | None,
    tick: Tick = no_tick,
    run: Runner = run_here,
) -> Ints:
    """A list for every user of the snapshot; it is empty for those with no vector."""
    assert model.users is not None
    best, _ = top_k(model, k, seen, tick, run)
    lists = np.full((user_count, best.shape[1]), -1, np.int32)
    lists[model.users.rows] = best
    return lists


def as_matrix(lists: Ints, item_count: int) -> Sparse:
    """Users × items, 0/1."""
    filled = lists >= 0
    starts = np.concatenate([[0], np.cumsum(filled.sum(axis=1))])
    return Sparse((np.ones(starts[-1], np.float32), lists[filled], starts), (len(lists), item_count))


def rank_discounts(ranks: int) -> np.ndarray:
    return np.asarray(1.0 / np.log2(np.arange(ranks) + 2.0))
