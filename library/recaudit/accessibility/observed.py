"""Which pool items and pairs real users have strictly first."""

import numpy as np

from recaudit.core.arrays import Ints, Sparse
from recaudit.core.progress import Tick, no_tick
from recaudit.core.work import Runner, run_here
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel


def observed_counts(
    competing: VectorModel, pool: Ints, tick: Tick = no_tick, run: Runner = run_here
) -> tuple[Ints, Sparse]:
    """Users per pool item (top 1) and per pool pair (top 2, upper triangle). `pool` indexes `competing`."""
    best, scores = top_k(competing, 3, None, tick, run)
    scores = np.pad(scores, ((0, 0), (0, 3 - scores.shape[1])), constant_values=-np.inf)
    position = np.full(competing.items.rows[-1] + 1, -1)
    position[competing.items.rows[pool]] = np.arange(len(pool))
    top = position[best[:, :2]]
    firsts = top[(scores[:, 0] > scores[:, 1]) & (top[:, 0] >= 0), 0]
    pairs = np.sort(top[(scores[:, 1] > scores[:, 2]) & (top >= 0).all(axis=1)], axis=1)
    pair_counts = Sparse((np.ones(len(pairs), np.int64), tuple(pairs.T)), (len(pool), len(pool)))
    return np.bincount(firsts, minlength=len(pool)), pair_counts
