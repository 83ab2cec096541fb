"""Exact top-k by inner product: the result of float64 scoring, with ties going to the lower item."""

from functools import cached_property

import numpy as np

from recaudit.core.arrays import Arrays, Floats, Ints, Sparse, row_lengths
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick, no_tick
from recaudit.core.work import Runner, Work, run_here
from recaudit.scoring.tiles import Shelf, rank_block, shelf_of
from recaudit.scoring.vector_model import VectorModel

USER_BLOCK = 384
SECONDS_PER_PRODUCT = 5e-11


def top_k(
    model: VectorModel,
    k: int,
    seen: Sparse | None = None,
    tick: Tick = no_tick,
    run: Runner = run_here,
    shelf: Shelf | None = None,
) -> tuple[Ints, Floats]:
    """Item numbers (−1 pads short lists) and scores, a row for each of `model.users`.

    `shelf` is that of the model's items, if there is one already.
    """
    assert model.users is not None
    users, items, k = model.users, model.items, min(k, len(model.items.rows))

    def part(rows: slice) -> Arrays:
        hidden = Sparse((rows.stop - rows.start, 1)) if seen is None else seen[users.rows[rows]]
        hidden.sort_indices()
        return {"users": users.values[rows], "seen_starts": hidden.indptr, "seen": hidden.indices}

    work = Work(
        Ranker(items.values, items.rows, np.array(k), model.biases, shelf),
        len(users.rows),
        part,
        seconds_per_row=SECONDS_PER_PRODUCT * items.values.size * users.values.shape[1],
        fewest_rows=4096,
        most_rows=131_072,
    )
    best, scores = np.empty((work.rows, k), np.int32), np.empty((work.rows, k))
    for rows, answer in run(work, tick):
        best[rows], scores[rows] = answer["best"], answer["scores"]
    return best, scores


class Ranker:
    def __init__(
        self, items: Floats, numbers: Ints, k: Ints, biases: Floats | None = None, shelf: Shelf | None = None
    ) -> None:
        self.items, self.numbers, self.k, self.biases = items, numbers, int(k), biases
        self.arguments: Arrays = {"items": items, "numbers": numbers, "k": k}
        if biases is not None:
            self.arguments["biases"] = biases
        self._shelf = shelf or shelf_of(items, biases, numbers)

    def solve(self, part: Arrays, tick: Tick) -> Arrays:
        users, starts, seen = (
            part["users"],
            part["seen_starts"].astype(np.int64),
            part["seen"].astype(np.int32),
        )
        best, scores = np.full((len(users), self.k), -1, np.int32), np.full((len(users), self.k), -np.inf)

        def rank(block: slice) -> None:
            rows = np.arange(block.start, block.stop)
            blank = (row_lengths(users[block]) == 0).all(axis=1) & (self.biases is None)
            for chosen, is_blank in ((rows[~blank], False), (rows[blank], True)):
                if len(chosen):
                    shelf = self._by_number if is_blank else self._shelf
                    vectors = np.ones((len(chosen), 1, 1)) if is_blank else users[chosen]
                    spans = np.column_stack([starts[chosen], starts[chosen + 1]])
                    best[chosen], scores[chosen] = rank_block(shelf, vectors, spans, seen, self.k)
            scores[rows[blank]] = np.where(best[rows[blank]] < 0, -np.inf, 0.0)

        for _ in map_blocks(rank, len(users), USER_BLOCK, tick):
            pass
        return {"best": best, "scores": scores}

    @cached_property
    def _by_number(self) -> Shelf:
        """All items tie for a zero vector. Ranking them by number alone spares scoring each in float64."""
        return shelf_of((self.numbers.max() + 1.0 - self.numbers)[:, None], None, self.numbers)


def rank_users(
    model: VectorModel,
    user_count: int,
    k: int,
    seen: Sparse | None,
    tick: Tick = no_tick,
    run: Runner = run_here,
    shelf: Shelf | None = None,
) -> Ints:
    """A list for every user of the snapshot; it is empty for those with no vector."""
    assert model.users is not None
    best, _ = top_k(model, k, seen, tick, run, shelf)
    lists = np.full((user_count, best.shape[1]), -1, np.int32)
    lists[model.users.rows] = best
    return lists
