"""Exact top-k by inner product.

Float32 matrix products, a tile at a time, only nominate candidates: those that rounding could lift over a
user's current k-th score. Each candidate is scored again in float64, so the result is that of float64
scoring, ties to the lower item, however BLAS orders its sums. Memory is one tile per thread.
"""

import numpy as np

from recaudit.arrays import Floats, Ints, Sparse
from recaudit.parallel import Tick, kernel, map_blocks, no_tick
from recaudit.ranking.model import VectorModel

USER_TILE = 256
ITEM_TILE = 512


def top_k(
    model: VectorModel, k: int, seen: Sparse | None = None, tick: Tick = no_tick
) -> tuple[Ints, Floats]:
    """Item numbers (−1 pads short lists) and scores, a row for each of `model.users`."""
    assert model.users is not None
    users, item_rows = model.users, model.items.rows
    items = model.items.values
    if model.biases is not None:
        items = np.column_stack([items, model.biases])
    items = np.ascontiguousarray(items, np.float64)
    rough_items = items.astype(np.float32)
    dimensions = items.shape[1]
    rounding = (dimensions + 4) * np.finfo(np.float32).eps * np.linalg.norm(items, axis=1).max()
    best = np.full((len(users.rows), min(k, len(items))), -1, np.int32)
    scores = np.full(best.shape, -np.inf)

    def rank(block: slice) -> None:
        vectors = np.ones((*users.values[block].shape[:2], dimensions))
        vectors[..., : users.values.shape[2]] = users.values[block]
        rough_users = vectors.reshape(-1, dimensions).astype(np.float32)
        lengths = np.linalg.norm(vectors, axis=2).max(axis=1)
        slack = rounding * lengths + np.finfo(np.float32).tiny * (lengths > 0)
        hidden = Sparse((len(vectors), 1)) if seen is None else seen[users.rows[block]]
        starts, hidden_items = hidden.indptr.astype(np.int64), hidden.indices.astype(np.int64)
        for first in range(0, len(items), ITEM_TILE):
            tile = slice(first, first + ITEM_TILE)
            rough = (rough_users @ rough_items[tile].T).reshape(*vectors.shape[:2], -1)
            rough = rough[:, 0] if vectors.shape[1] == 1 else rough.max(axis=1)
            _admit(
                rough,
                slack,
                vectors,
                items[tile],
                item_rows[tile],
                starts,
                hidden_items,
                best[block],
                scores[block],
            )

    for _ in map_blocks(rank, len(users.rows), USER_TILE, tick):
        pass
    return best, scores


@kernel
def _admit(
    rough: Floats,
    slack: Floats,
    users: Floats,
    items: Floats,
    item_rows: Ints,
    hidden_starts: Ints,
    hidden_items: Ints,
    best: Ints,
    scores: Floats,
) -> None:
    last = best.shape[1] - 1
    for user in range(len(rough)):
        hidden = hidden_items[hidden_starts[user] : hidden_starts[user + 1]]
        floor = scores[user, last] - slack[user]
        for column in range(rough.shape[1]):
            if rough[user, column] <= floor:
                continue
            item = item_rows[column]
            at = np.searchsorted(hidden, item)
            if at < len(hidden) and hidden[at] == item:
                continue
            score = _score(users[user], items[column])
            if score <= scores[user, last]:
                continue
            slot = last
            while slot > 0 and scores[user, slot - 1] < score:
                scores[user, slot] = scores[user, slot - 1]
                best[user, slot] = best[user, slot - 1]
                slot -= 1
            scores[user, slot] = score
            best[user, slot] = item
            floor = scores[user, last] - slack[user]


@kernel
def _score(user: Floats, item: Floats) -> float:
    highest = -np.inf
    for vector in range(len(user)):
        total = 0.0
        for axis in range(len(item)):
            total += user[vector, axis] * item[axis]
        highest = max(highest, total)
    return highest
