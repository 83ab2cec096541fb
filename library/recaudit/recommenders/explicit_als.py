"""Alternating least squares on the observed ratings alone."""

import numpy as np

from recaudit.arrays import Floats, Ints, Sparse
from recaudit.parallel import kernel, map_blocks


def fit_explicit_als(
    ratings: Sparse, factors: int, regularization: float, sweeps: int, seed: int
) -> tuple[Floats, Floats]:
    """User and item factors. The penalty is not scaled by the number of ratings."""
    by_item = Sparse(ratings.T)
    items: Floats = np.random.default_rng(seed).normal(scale=0.1, size=(ratings.shape[1], factors))
    for _ in range(sweeps):
        users = _ridge(ratings, items, regularization)
        items = _ridge(by_item, users, regularization)
    return users, items


def _ridge(ratings: Sparse, fixed: Floats, regularization: float) -> Floats:
    targets, penalty = ratings @ fixed, regularization * np.eye(fixed.shape[1])

    def solve(rows: slice) -> Floats:
        grams = _grams(ratings.indptr[rows.start : rows.stop + 1], ratings.indices, fixed)
        return np.linalg.solve(grams + penalty, targets[rows, :, None])[..., 0]

    return np.concatenate(list(map_blocks(solve, ratings.shape[0], 128)))


@kernel
def _grams(starts: Ints, columns: Ints, fixed: Floats) -> Floats:
    grams = np.zeros((len(starts) - 1, fixed.shape[1], fixed.shape[1]))
    for row in range(len(grams)):
        if starts[row + 1] > starts[row]:
            rated = fixed[columns[starts[row] : starts[row + 1]]]
            np.dot(rated.T, rated, grams[row])
    return grams
