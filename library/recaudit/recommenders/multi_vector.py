"""Several vectors a user, scored by the maximum (Guo, Krauth, Jordan and Garg, 2021), learnt from ratings.

Each pass gives every rating to the user's vector that scores it highest, then solves both sides by least
squares. That only finds a local optimum, so the start matters: single-vector item factors are clustered, and
a user's vectors start at the clusters that the user rates best. A vector sees only part of a profile, so it
is shrunk toward the others of its cluster, not toward zero.

Least squares flattens the differences within an interest, which few ratings reveal, but keeps the difference
between interests. A user's slightly stronger interest would then fill the whole list, so the last step brings
the vectors' top scores closer together.
"""

import warnings

import numpy as np
import scipy  # It loads `cluster` on first use, which most audits are spared.

from recaudit.core.arrays import (
    Bools,
    Floats,
    Ints,
    Sparse,
    divide,
    normalize_rows,
    pattern,
    row_sizes,
    unit_rows,
)
from recaudit.core.progress import Tick
from recaudit.data.snapshot import Vectors
from recaudit.recommenders.explicit_als import FoldIn, fit_explicit_als, train_least_squares
from recaudit.recommenders.interface import Trained, Training
from recaudit.recommenders.least_squares import ridge
from recaudit.recommenders.matrices import entry_rows, with_values
from recaudit.recommenders.parameters import MultiVector
from recaudit.scoring.pair_scores import pair_scores
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel

CLUSTERS_A_VECTOR = 4
STARTING_SWEEPS = 5
DISTINCT = 0.3
"""Clusters closer than this, as 1 − cosine, are partly the same interest."""


def train_multi_vector(training: Training, parameters: MultiVector) -> Trained:
    fold_in: FoldIn

    def fit(ratings: Sparse, penalty: float, tick: Tick) -> tuple[Floats, Floats]:
        nonlocal fold_in
        users, items, fold_in = _fit(ratings, parameters, penalty, training.options.seed, tick)
        return users, items

    return train_least_squares(training, parameters, fit, False, fold_in=lambda *new: fold_in(*new))


def fit_multi_vector(
    ratings: Sparse, parameters: MultiVector, penalty: float, seed: int, tick: Tick
) -> tuple[Floats, Floats]:
    """Users × vectors × factors, and items × factors."""
    return _fit(ratings, parameters, penalty, seed, tick)[:2]


def _fit(
    ratings: Sparse, parameters: MultiVector, penalty: float, seed: int, tick: Tick
) -> tuple[Floats, Floats, FoldIn]:
    count, rows, columns = parameters.vectors, entry_rows(ratings), ratings.indices
    mean, rated = ratings.data.mean(), np.bincount(columns, minlength=ratings.shape[1]) > 0
    centered = with_values(ratings, ratings.data - mean)
    _, items = fit_explicit_als(centered, parameters.factors - 1, penalty, STARTING_SWEEPS, seed)
    centers, item_clusters = _cluster(unit_rows(items), rated, CLUSTERS_A_VECTOR * count, seed)
    directions = unit_rows(items)

    def start(rated: Sparse) -> tuple[Ints, Ints]:
        """The vector that takes each rating, and each vector's cluster."""
        clusters = _best_clusters(rated, _usual_ratings(rated, mean), item_clusters, centers, count)
        near = pair_scores(
            centers, directions, clusters[entry_rows(rated)].ravel(), rated.indices.repeat(count)
        )
        return near.reshape(-1, count).argmax(axis=1), clusters.ravel()

    owners, user_clusters = start(ratings)
    # A constant column lets the first pass explain the mean.
    items = np.pad(items, ((0, 0), (0, 1)), constant_values=np.sqrt(abs(mean)))
    split = _by_vector(ratings, owners, count)
    typical = _pooled_fit(split, items, user_clusters, penalty)
    for sweep in range(parameters.iterations):
        users = _shrunk_fit(split, items, penalty, typical)
        items = _shrunk_fit(Sparse(split.T), users, penalty, _cluster_means(items, item_clusters, rated))
        typical = _cluster_means(users, user_clusters, row_sizes(split) > 0)
        users = users.reshape(ratings.shape[0], count, -1)
        split = _by_vector(ratings, pair_scores(users, items, rows, columns).argmax(axis=1), count)
        tick((sweep + 1) / parameters.iterations)
    of_clusters = np.zeros((len(centers), items.shape[1]))
    of_clusters[user_clusters] = typical

    def fold_in(new: Sparse, items: Floats, penalty: float) -> Floats:
        """The users' half of training, against the finished items."""
        owners, clusters = start(new)
        for _ in range(parameters.iterations):
            vectors = _shrunk_fit(_by_vector(new, owners, count), items, penalty, of_clusters[clusters])
            vectors = vectors.reshape(new.shape[0], count, -1)
            owners = pair_scores(vectors, items, entry_rows(new), new.indices).argmax(axis=1)
        return _balanced(vectors, items, parameters.balance)

    return _balanced(users, items, parameters.balance), items, fold_in


def _usual_ratings(ratings: Sparse, mean: float) -> Floats:
    """Each user's mean. Equal ratings, as a history of likes has, show a taste only against everyone's."""
    own = divide(ratings.sum(axis=1), row_sizes(ratings))
    rows = entry_rows(ratings)
    differ = np.bincount(rows, ~np.isclose(ratings.data, own[rows]), len(own)) > 0
    return np.where(differ, own, mean)


def _by_vector(ratings: Sparse, owners: Ints, count: int) -> Sparse:
    cells = entry_rows(ratings) * count + owners, ratings.indices
    return Sparse((ratings.data, cells), (ratings.shape[0] * count, ratings.shape[1]))


def _cluster(directions: Floats, rated: Bools, count: int, seed: int) -> tuple[Floats, Ints]:
    """Unit centres, and each item's cluster."""
    count = min(count, len(np.unique(directions[rated].round(6), axis=0)))
    with warnings.catch_warnings(action="ignore"):  # An empty cluster is harmless: nobody starts there.
        centers = unit_rows(scipy.cluster.vq.kmeans2(directions[rated], count, minit="++", rng=seed)[0])
    return centers, (directions @ centers.T).argmax(axis=1)


def _members(clusters: Ints, count: int) -> Sparse:
    return Sparse((np.ones(len(clusters)), clusters, np.arange(len(clusters) + 1)), (len(clusters), count))


def _best_clusters(ratings: Sparse, means: Floats, item_clusters: Ints, centers: Floats, count: int) -> Ints:
    """A user with no other distinct cluster at least half as well liked starts again at the best one."""
    members = _members(item_clusters, len(centers))
    deviations = with_values(ratings, ratings.data - means[entry_rows(ratings)])
    excess = (deviations @ members).toarray() / ((pattern(ratings) @ members).toarray() + 1)
    apart = np.clip((1 - centers @ centers.T) / DISTINCT, 0, 1)
    chosen, novelty = [excess.argmax(axis=1)], np.ones(excess.shape)
    for _ in range(1, count):
        novelty = np.minimum(novelty, apart[chosen[-1]])
        worth = excess * novelty
        chosen.append(np.where(worth.max(axis=1) > excess.max(axis=1) / 2, worth.argmax(axis=1), chosen[0]))
    return np.column_stack(chosen)


def _pooled_fit(ratings: Sparse, fixed: Floats, clusters: Ints, penalty: float) -> Floats:
    """For each row, the one vector that fits the ratings of its whole cluster."""
    order = np.argsort(clusters, kind="stable")
    together = ratings[order]
    starts = together.indptr[np.searchsorted(clusters[order], np.arange(clusters.max() + 2))]
    pooled = Sparse((together.data, together.indices, starts), (len(starts) - 1, ratings.shape[1]))
    return ridge(pooled, fixed, penalty)[clusters]


def _cluster_means(vectors: Floats, clusters: Ints, counted: Bools) -> Floats:
    members = _members(clusters, clusters.max() + 1)
    return np.asarray(normalize_rows(with_values(members, counted * 1.0).T) @ vectors)[clusters]


def _shrunk_fit(ratings: Sparse, fixed: Floats, penalty: float, toward: Floats) -> Floats:
    expected = pair_scores(toward, fixed, entry_rows(ratings), ratings.indices)[:, 0]
    return toward + ridge(with_values(ratings, ratings.data - expected), fixed, penalty)


def _balanced(users: Floats, items: Floats, balance: float) -> Floats:
    each = Vectors(np.arange(users.shape[0] * users.shape[1]), users.reshape(-1, 1, users.shape[2]))
    tops = top_k(VectorModel(Vectors(np.arange(len(items)), items), each), 1)[1].reshape(users.shape[:2])
    # Only positive scores can be levelled by scaling.
    level = (tops > 0).all(axis=1, keepdims=True)
    ratios = np.divide(tops.mean(axis=1, keepdims=True), tops, out=np.ones(tops.shape), where=level)
    return np.asarray(users * (ratios**balance)[..., None])
