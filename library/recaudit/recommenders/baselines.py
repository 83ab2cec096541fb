"""Recommenders that know nothing of a user's taste."""

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse
from recaudit.core.kernels.compiling import kernel
from recaudit.core.sampling import stable_keys
from recaudit.data.lists import Candidates
from recaudit.recommenders.interface import Trained, Training
from recaudit.recommenders.parameters import Popular, Random
from recaudit.recommenders.split import PairKeys

POOL = 100
USER_BLOCK = 8192


def train_random(training: Training, _: Random) -> Trained:
    """Each user walks one shuffle of the catalogue from a start, and by a stride, of their own."""
    snapshot, seed = training.snapshot, training.options.seed
    order = _best_first(training, stable_keys(snapshot.item_ids, seed, "shuffle").astype(np.float64))
    firsts, strides = (
        (stable_keys(snapshot.user_ids, seed, purpose) % len(order)).astype(np.int64)
        for purpose in ("start", "stride")
    )
    # Only a stride with no factor in common with the length visits every item.
    while (cyclic := np.gcd(strides, len(order)) > 1).any():
        strides[cyclic] += 1
    random = np.random.default_rng(seed)
    return Trained(
        rank=lambda depth: Candidates(_walk(training, order, depth, firsts, strides)),
        score_histories=lambda histories: random.random(histories.shape),
    )


def train_popular(training: Training, parameters: Popular) -> Trained:
    size = max(parameters.pool or min(POOL, int(training.profiles.head.sum())), training.options.k)
    random = np.random.default_rng(training.options.seed)

    def score_histories(histories: Sparse) -> Floats:
        """The pool in a random order, and then the rest by popularity."""
        order, scores = _best_first(training, training.profiles.popularity), np.full(histories.shape, np.nan)
        scores[:, order] = -np.arange(len(order))
        scores[:, order[:size]] = random.random((len(scores), len(order[:size])))
        return scores

    def rank(depth: int) -> Candidates:
        pools = same_order_for_all(training, training.profiles.popularity, size)
        keys = PairKeys(training.snapshot, training.options.seed, "draw")
        for first in range(0, len(pools), USER_BLOCK):
            block = pools[first : first + USER_BLOCK]
            drawn = np.lexsort((keys.of(np.arange(len(block))[:, None] + first, block), block < 0))
            block[:] = np.take_along_axis(block, drawn, axis=1)
        return Candidates(pools[:, :depth].copy())

    return Trained(rank=rank, score_histories=score_histories)


def same_order_for_all(training: Training, scores: Floats, depth: int) -> Ints:
    """Lists by one score an item, at a cost that does not grow with the catalogue for each user."""
    zeros = np.zeros(len(training.snapshot.user_ids), np.int64)
    return _walk(training, _best_first(training, scores), depth, zeros, zeros + 1)


def _best_first(training: Training, scores: Floats) -> Ints:
    catalog = np.flatnonzero(training.snapshot.catalog)
    return catalog[np.argsort(-scores[catalog], kind="stable")]


def _walk(training: Training, order: Ints, depth: int, firsts: Ints, strides: Ints) -> Ints:
    hidden, lists = training.hidden, np.full((len(firsts), min(depth, len(order))), -1, np.int32)
    _fill(lists, order, firsts, strides, hidden.indptr.astype(np.int64), hidden.indices.astype(np.int64))
    return lists


@kernel
def _fill(lists: Ints, order: Ints, firsts: Ints, strides: Ints, starts: Ints, hidden_items: Ints) -> None:
    for user in range(len(lists)):
        hidden, filled = hidden_items[starts[user] : starts[user + 1]], 0
        for step in range(len(order)):
            item = order[(firsts[user] + step * strides[user]) % len(order)]
            at = np.searchsorted(hidden, item)
            if at == len(hidden) or hidden[at] != item:
                lists[user, filled] = item
                filled += 1
                if filled == lists.shape[1]:
                    break
