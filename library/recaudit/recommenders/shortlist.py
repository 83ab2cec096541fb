"""Top lists from scores that come a tile at a time, so that no users × items table exists."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, divide
from recaudit.core.kernels.compiling import kernel
from recaudit.data.lists import Candidates
from recaudit.recommenders.interface import Training

TILE_CELLS = 2**21


class Tile(NamedTuple):
    """Scores of consecutive users for consecutive items; NaN where the recommender has no opinion."""

    first_user: int
    first_item: int
    scores: Floats


def tile_rows(width: int, most: int = 256) -> int:
    return max(1, min(most, TILE_CELLS // width))


def shortlist(tiles: Iterable[Tile], training: Training, depth: int) -> Candidates:
    """Ties go to the lower item, provided that each user's tiles come in the order of their items."""
    hidden, catalog = training.hidden, training.snapshot.catalog
    starts, hidden_items = hidden.indptr.astype(np.int64), hidden.indices.astype(np.int64)
    best = np.full((hidden.shape[0], min(depth, catalog.sum())), -1, np.int32)
    scores, totals = np.full(best.shape, -np.inf), np.zeros((len(best), 2))
    for first_user, first_item, tile in tiles:
        rows, tile = slice(first_user, first_user + len(tile)), np.ascontiguousarray(tile, np.float64)
        _keep_best(
            tile,
            first_item,
            catalog,
            starts[first_user:],
            hidden_items,
            best[rows],
            scores[rows],
            totals[rows],
        )
    return Candidates(best, scores - divide(totals[:, :1], totals[:, 1:]))


@kernel
def _keep_best(
    tile: Floats,
    first_item: int,
    catalog: Bools,
    hidden_starts: Ints,
    hidden_items: Ints,
    best: Ints,
    scores: Floats,
    totals: Floats,
) -> None:
    """Also adds up each user's scores, and counts them, in `totals`."""
    for user in range(len(tile)):
        hidden = hidden_items[hidden_starts[user] : hidden_starts[user + 1]]
        next_hidden = np.searchsorted(hidden, first_item)
        for item in range(first_item, first_item + tile.shape[1]):
            score = tile[user, item - first_item]
            if next_hidden < len(hidden) and hidden[next_hidden] == item:
                next_hidden += 1
            elif catalog[item] and not np.isnan(score):
                totals[user, 0] += score
                totals[user, 1] += 1
                slot = best.shape[1]
                while slot > 0 and scores[user, slot - 1] < score:
                    if slot < best.shape[1]:
                        best[user, slot], scores[user, slot] = best[user, slot - 1], scores[user, slot - 1]
                    slot -= 1
                if slot < best.shape[1]:
                    best[user, slot], scores[user, slot] = item, score
