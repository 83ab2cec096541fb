"""What every recommender is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, row_sizes
from recaudit.core.errors import InputError
from recaudit.core.progress import Tick, no_tick
from recaudit.data.lists import Candidates
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot, Vectors
from recaudit.recommenders.options import TrainingOptions
from recaudit.scoring.vector_model import VectorModel

UNSUPPORTED = "unsupported_recommender"
"""The code of the error for a recommender that these inputs, or this installation, cannot train."""


Ranker = Callable[[int], Candidates]
"""Lists of the given depth. A deeper list starts with the shallower one."""
Predictor = Callable[[Ints, Ints], Floats]
"""The ratings predicted for users and items, pair by pair."""
HistoryScorer = Callable[[Sparse], Floats]
"""New users × items: from 1 for what each likes, to scores. NaN is no opinion."""


@dataclass(frozen=True)
class Trained:
    """A recommender has vectors or ranks by a rule of its own, and may also predict ratings."""

    model: VectorModel | None = None
    rank: Ranker | None = None
    predict: Predictor | None = None
    chosen_regularization: float | None = None
    score_histories: HistoryScorer | None = None


@dataclass(frozen=True)
class Training:
    snapshot: Snapshot
    profiles: Profiles
    options: TrainingOptions
    tick: Tick = no_tick

    @property
    def ratings(self) -> Sparse:
        assert self.snapshot.ratings is not None
        return Sparse(self.snapshot.ratings, dtype=np.float64)

    @property
    def hidden(self) -> Sparse:
        """The items that each user must not be shown."""
        rated = self.profiles.rated
        return rated if self.options.exclude_seen else Sparse(rated.shape)

    @property
    def liked(self) -> Sparse:
        """Liked items, weighted as `options.weighting` says."""
        liked, weighting = self.profiles.liked, self.options.weighting
        if weighting != "binary":
            liked = Sparse(liked * self.ratings)
            if (liked.data < 0).any():
                raise InputError(
                    "negative_weight", f"options.weighting {weighting} needs ratings of 0 or more."
                )
        if not liked.nnz:
            raise InputError(
                "nothing_liked", "No rating reaches options.liked_threshold, so no model can be trained."
            )
        return liked.log1p() if weighting == "log" else liked


def vector_model(
    learnt_from: Sparse, users: Floats, items: Floats, biases: Floats | None = None
) -> VectorModel:
    """Leaves out the users who had nothing to learn from, since their vectors would rank by id."""
    known = np.flatnonzero(row_sizes(learnt_from))
    by_user = users[known].reshape(len(known), -1, items.shape[1])
    return VectorModel(Vectors(np.arange(len(items)), items), Vectors(known, by_user), biases)


def diverged(name: str) -> InputError:
    return InputError(
        "training_diverged",
        f"{name} diverged. Scale the ratings down, or in options.recommender raise its regularization or "
        "lower its learning_rate, if it has one.",
    )
