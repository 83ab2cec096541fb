"""What all users' vectors show together: their shape, bias columns, and whether they fit the users' ids."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from recaudit.core.arrays import Floats, Ints, Sparse, row_sizes
from recaudit.core.notes import Notes
from recaudit.core.sampling import stable_keys
from recaudit.core.sums import Summed
from recaudit.data.profiles import liked_items
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.inputs.alignment.matching import shared
from recaudit.pipeline.options import Options
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.vector_model import VectorModel

SAMPLED_USERS = 2000
FEWEST_USERS = 10
"""With fewer, right vectors cannot be told from chance."""
SAMPLED_ITEMS = 16
COMPARED_USERS = 4
SAMPLED_NUMBERS = 2**22


@dataclass(frozen=True)
class FitSample:
    """The users with the lowest keys, who are the same however users are split."""

    keys: NDArray[np.uint64]
    vectors: Floats
    liked: Sparse

    @classmethod
    def of(cls, snapshot: Snapshot, liked_threshold: float | None) -> "FitSample | None":
        if snapshot.ratings is None or not (users := snapshot.user_vectors):
            return None
        active = np.flatnonzero(row_sizes(snapshot.ratings)[users.rows])
        keys = stable_keys(snapshot.user_ids[users.rows[active]], 0, "fit")
        lowest = cls._lowest(keys, users.values)
        liked = liked_items(snapshot.ratings[users.rows[active[lowest]]], snapshot.explicit, liked_threshold)
        return cls(keys[lowest], users.values[active[lowest]], liked)

    def __add__(self, other: "FitSample") -> "FitSample":
        width = max(self.vectors.shape[1], other.vectors.shape[1])
        # A user with fewer vectors repeats one, which changes no maximum.
        sides = (np.take(each.vectors, range(width), 1, mode="clip") for each in (self, other))
        keys, vectors = np.append(self.keys, other.keys), np.concatenate(list(sides))
        lowest = self._lowest(keys, vectors)
        return FitSample(
            keys[lowest], vectors[lowest], sparse.vstack([self.liked, other.liked], "csr")[lowest]
        )

    @staticmethod
    def _lowest(keys: NDArray[np.uint64], vectors: Floats) -> Ints:
        affordable = max(100, SAMPLED_NUMBERS // (SAMPLED_ITEMS * vectors.shape[-1]))
        return np.argsort(keys, kind="stable")[: min(SAMPLED_USERS, affordable)]


@dataclass(frozen=True)
class VectorFacts(Summed):
    widths: dict[int, int]
    """Users by their number of vectors."""
    not_ones: Ints | None
    """For each dimension, the values that are not 1."""
    sample: FitSample | None
    fits: Ints
    """Counts of user vectors and of known users, then of the ids that are shared by: user vectors and users,
    user vectors and items, item vectors and users."""

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        ids: tuple[pa.Array, pa.Array, pa.Array, pa.Array],
        liked_threshold: float | None,
    ) -> "VectorFacts":
        """`ids` are those of the user vectors, the item vectors, the known users and the known items."""
        user_rows, item_rows, users, items = ids
        both = shared(user_rows, users), shared(user_rows, items), shared(item_rows, users)
        fits = np.array([len(user_rows), len(users), *both])
        if not (vectors := snapshot.user_vectors):
            return cls({}, None, None, fits)
        widths, not_ones = (
            {vectors.values.shape[1]: len(vectors.rows)},
            (vectors.values != 1).sum(axis=(0, 1)),
        )
        return cls(widths, not_ones, FitSample.of(snapshot, liked_threshold), fits)

    @property
    def bias_columns(self) -> list[int]:
        is_telling = self.not_ones is not None and sum(self.widths.values()) > 1
        return np.flatnonzero(self.not_ones == 0).tolist() if is_telling else []

    def without_users(self) -> Vectors | None:
        """They show that there are user vectors, and of what shape."""
        if self.not_ones is None:
            return None
        return Vectors(np.zeros(0, np.intp), np.zeros((0, max(self.widths), len(self.not_ones))))


def check_vectors_fit_ratings(
    sample: FitSample, snapshot: Snapshot, has_lists: bool, options: Options, notes: Notes
) -> None:
    """Raises a doubt when users score their own liked items no higher than other users' liked items.

    That is what ids in the wrong order do. Random items would be too easy a comparison: with only the users
    shuffled, popular items still score high for everyone.
    """
    if not (items := snapshot.item_vectors):
        return
    random, liked = np.random.default_rng(0), sample.liked[:, items.rows].sorted_indices()
    chosen = np.flatnonzero(sizes := row_sizes(liked))
    # If all users have one vector, no order of their ids is wrong, and the model must be judged as it is.
    if len(chosen) < FEWEST_USERS or (sample.vectors == sample.vectors[0]).all():
        return
    picks = random.integers(sizes[chosen, None], size=(len(chosen), SAMPLED_ITEMS))
    own = liked.indices[liked.indptr[chosen, None] + picks]
    sampled = VectorModel(
        items, Vectors(np.arange(len(chosen)), sample.vectors[chosen]), snapshot.item_biases
    )
    scorer = Scorer.of(len(chosen), sampled.select_items(np.unique(own)), None, options.similarity)
    wins = _wins(scorer, items.rows[own])
    error = wins.std(ddof=1) / np.sqrt(len(wins))
    if wins.mean() <= 0.5 + min(3 * error, 0.15):
        notes.warn(
            "vectors_at_chance" if has_lists else "scores_at_chance",
            len(chosen),
            "Users score their own rated items no higher than chance: above other "
            f"users' items {wins.mean():.0%} of "
            "the time, where chance is 50%. Check that the ids are in the order of the vectors' rows.",
        )


def _wins(scorer: Scorer, own: Ints) -> Floats:
    """For each user, how often an item of the user's own outscores one of the next few users'."""
    users, shifts = np.arange(len(own)).repeat(own.shape[1]), range(min(COMPARED_USERS + 1, len(own)))
    mine, *others = (
        scorer.scores(users, np.roll(own, shift, axis=0).ravel()).reshape(own.shape) for shift in shifts
    )
    signs = np.sign(mine[:, :, None] - np.concatenate(others, axis=1)[:, None, :])
    return np.asarray(0.5 + signs.mean(axis=(1, 2)) / 2)
