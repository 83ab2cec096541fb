"""The scoring rule of the audited model. Ranking, remedies and accessibility all ask it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, unit_rows
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick, no_tick
from recaudit.core.work import Runner, run_here
from recaudit.data.lists import Candidates, rank_discounts
from recaudit.data.snapshot import Vectors
from recaudit.scoring.pair_scores import pair_scores
from recaudit.scoring.tiles import Shelf
from recaudit.scoring.top_k import rank_users, top_k
from recaudit.scoring.vector_model import VectorModel, without_biases

AVERAGED_ITEMS = 2048
"""A maximum over vectors has no closed-form mean, so that mean is over this many evenly spaced items."""


@dataclass(frozen=True)
class Scorer:
    """Scores by `max over a user's vectors of u·v + item bias`, or follows lists that were ranked already."""

    user_count: int
    vectors: VectorModel | None = None
    """As they score: under cosine they have unit length."""
    ready: Candidates | None = None
    """Uploaded lists, or those of a recommender with no vectors. Where there are any, they are the lists."""
    is_cosine: bool = False

    @classmethod
    def of(
        cls, user_count: int, vectors: VectorModel | None, ready: Candidates | None, similarity: str
    ) -> "Scorer":
        is_cosine = similarity == "cosine"
        return cls(user_count, vectors.with_cosine() if vectors and is_cosine else vectors, ready, is_cosine)

    @property
    def ranks_by_vectors(self) -> bool:
        return self.ready is None and self.vectors is not None and self.vectors.users is not None

    @property
    def has_lists(self) -> bool:
        return self.ready is not None or self.ranks_by_vectors

    @property
    def proof_obstacle(self) -> str | None:
        """Why the rule is no inner product with a freely chosen user vector, which proofs need."""
        if self.is_cosine and self.vectors and self.vectors.biases is not None:
            return "With cosine similarity and item biases, the test is not convex."
        return None

    def within(self, catalog: Bools) -> "Scorer":
        """The scorer that offers only these items."""
        if not self.vectors or (offered := catalog[self.vectors.items.rows]).all():
            return self
        return replace(self, vectors=self.vectors.select_items(offered))

    def for_users(self, kept: Ints) -> "Scorer":
        """The scorer of only these users, ascending and numbered anew."""
        if len(kept) == self.user_count:
            return self
        vectors, ready = self.vectors, self.ready
        if vectors and vectors.users:
            vectors = replace(vectors, users=vectors.users.among(kept))
        if ready:
            ready = Candidates(ready.items[kept], None if ready.scores is None else ready.scores[kept])
        return replace(self, user_count=len(kept), vectors=vectors, ready=ready)

    def with_users(self, count: int, users: Vectors | None) -> "Scorer":
        """The same rule for other users, given their vectors as they were read."""
        vectors = self.vectors
        if vectors and users:
            values = (
                np.delete(users.values, vectors.bias_columns, -1) if vectors.bias_columns else users.values
            )
            users = Vectors(users.rows, unit_rows(values) if self.is_cosine else np.ascontiguousarray(values))
        return Scorer(count, vectors and replace(vectors, users=users), None, self.is_cosine)

    def lists(
        self,
        k: int,
        seen: Sparse | None,
        tick: Tick = no_tick,
        run: Runner = run_here,
        shelf: Shelf | None = None,
    ) -> Ints | None:
        """Each user's best k items, less those `seen` if the lists are computed. None if it cannot rank."""
        if self.ready:
            return np.ascontiguousarray(self.ready.items[:, :k])
        if not self.ranks_by_vectors:
            return None
        return rank_users(self._model, self.user_count, k, seen, tick, run, shelf)

    def candidates(self, depth: int, seen: Sparse | None, tick: Tick) -> tuple[Ints, Floats]:
        """Each user's best items with their gains, which are 0 for an empty rank.

        A *gain* is a score over the user's score for an average item. Adding a constant to a model's scores
        then changes nothing, and a list of random items gains nothing. In lists that came with no scores,
        an item gains 1 / log₂(rank + 1).
        """
        if self.ready:
            items, gains = self.ready
            return items, np.where(
                items >= 0, rank_discounts(items.shape[1]) if gains is None else gains, 0.0
            )
        best, scores = top_k(self._model, depth, seen, tick)
        items, gains = (
            np.full((self.user_count, best.shape[1]), -1, np.int32),
            np.zeros((self.user_count, best.shape[1])),
        )
        items[self._user_rows], gains[self._user_rows] = best, scores - self._average_scores[:, None]
        return items, np.where(items >= 0, gains, 0.0)

    def total_gain(self, lists: Ints) -> float:
        """Of any lists, by the vectors."""
        places, ranks = np.nonzero(lists[self._user_rows] >= 0)
        users = self._user_rows[places]
        return float((self.scores(users, lists[users, ranks]) - self._average_scores[places]).sum())

    def scores(self, users: Ints, items: Ints) -> Floats:
        """Pair by pair, of users and items that have vectors."""
        places = np.searchsorted(self._user_rows, users), np.searchsorted(self._model.items.rows, items)
        return np.asarray(pair_scores(*self._factors, *places).max(axis=1))

    @property
    def _model(self) -> VectorModel:
        assert self.vectors is not None
        return self.vectors

    @property
    def _user_rows(self) -> Ints:
        assert self._model.users is not None
        return self._model.users.rows

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        return without_biases(self._model)

    @cached_property
    def _average_scores(self) -> Floats:
        users, items = self._factors
        if users.shape[1] == 1:
            typical = items.mean(axis=0, keepdims=True, dtype=np.float64)
        else:
            typical = items[:: -(-len(items) // AVERAGED_ITEMS)].astype(np.float64)
        blocks = map_blocks(lambda rows: (users[rows] @ typical.T).max(axis=1).mean(axis=1), len(users), 256)
        return np.concatenate(list(blocks))
