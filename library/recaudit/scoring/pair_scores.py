"""Inner products of given users with given items."""

import numpy as np

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import vector_kernel


def pair_scores(user_vectors: Floats, item_vectors: Floats, users: Ints, items: Ints) -> Floats:
    """Each pair's score by each of the user's vectors: pairs × vectors a user."""
    stacked = user_vectors.reshape(len(user_vectors), -1, item_vectors.shape[1])
    return _pair_scores(stacked, item_vectors, np.asarray(users, np.int64), np.asarray(items, np.int64))


@vector_kernel
def _pair_scores(user_vectors: Floats, item_vectors: Floats, users: Ints, items: Ints) -> Floats:
    scores = np.empty((len(users), user_vectors.shape[1]))
    for pair in range(len(users)):
        for vector in range(user_vectors.shape[1]):
            total = 0.0
            for axis in range(item_vectors.shape[1]):
                total += user_vectors[users[pair], vector, axis] * item_vectors[items[pair], axis]
            scores[pair, vector] = total
    return scores
