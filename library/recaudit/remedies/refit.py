"""Gives each user of a single-vector model several vectors, and leaves the item vectors alone.

A user's liked items are clustered by direction. Each cluster's vector is the least-squares fit to liking just
those items, which needs no knowledge of how the model was trained. The strength blends it with the user's own
vector. The vectors are then scaled so that, scored by the maximum, each fills its cluster's share of a list.
"""

from dataclasses import dataclass

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, unit_rows
from recaudit.core.kernels.compiling import kernel
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick
from recaudit.data.snapshot import Vectors
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel, without_biases

CLUSTER_ROUNDS = 10
PENALTY = 1e-3
"""As a share of the mean eigenvalue of VᵀV, so that the scale of the vectors does not matter."""
FULL_BLEND = 0.4
"""Further from the user's own vector, lists lose accuracy and mix interests no better."""
USER_BLOCK = 1024


@dataclass(frozen=True)
class Interests:
    items: Vectors
    own: Vectors
    fitted: Floats
    """Users × vectors × dimensions, each as long as the user's own in the spread of its scores."""
    shares: Floats

    def blended(self, strength: float, k: int, seen: Sparse | None, tick: Tick) -> VectorModel:
        vectors = self.own.values + strength * FULL_BLEND * (self.fitted - self.own.values)
        quotas = np.round(k * self.shares).astype(np.int64)
        cutoffs = np.empty(quotas.shape)
        for number in range(quotas.shape[1]):
            alone = Vectors(self.own.rows, vectors[:, number : number + 1])
            _, scores = top_k(VectorModel(self.items, alone), k, seen, tick)
            last = np.clip(np.minimum(quotas[:, number], np.isfinite(scores).sum(axis=1)) - 1, 0, None)
            cutoffs[:, number] = np.take_along_axis(scores, last[:, None], axis=1)[:, 0]
        # No positive scale can level a score of 0 or less, and an interest too small for a rank gets none.
        usable = (cutoffs > 0) & (quotas > 0)
        vectors /= np.where(usable, cutoffs, 1.0)[..., None]
        users, first = np.arange(len(vectors)), usable.argmax(axis=1)
        spare = np.where(usable[users, first, None], vectors[users, first], self.own.values[:, 0])
        return VectorModel(
            self.items, Vectors(self.own.rows, np.where(usable[..., None], vectors, spare[:, None]))
        )


def fit_interests(model: VectorModel, liked: Sparse, count: int) -> Interests:
    assert model.users is not None
    own, items = (np.asarray(side, np.float64) for side in without_biases(model))
    centered = items - items.mean(axis=0)
    gram = centered.T @ centered
    inverse = np.linalg.pinv(gram + PENALTY * np.trace(gram) / len(gram) * np.eye(len(gram)), hermitian=True)
    directions, liked = unit_rows(centered), Sparse(liked[model.users.rows][:, model.items.rows])
    starts, columns = liked.indptr.astype(np.int64), liked.indices.astype(np.int64)

    def spread(vectors: Floats) -> Floats:
        return np.asarray(np.sqrt(np.abs(((vectors @ gram) * vectors).sum(axis=2, keepdims=True))))

    def fit(users: slice) -> tuple[Floats, Floats]:
        sums, sizes = _cluster(starts[users.start : users.stop + 1], columns, directions, centered, count)
        fitted = sums @ inverse
        fitted *= spread(own[users]) / np.where(spread(fitted) > 0, spread(fitted), 1.0)
        return fitted, sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1)

    fitted, shares = map(np.concatenate, zip(*map_blocks(fit, len(own), USER_BLOCK), strict=True))
    return Interests(Vectors(model.items.rows, items), Vectors(model.users.rows, own), fitted, shares)


@kernel
def _cluster(
    starts: Ints, columns: Ints, directions: Floats, items: Floats, count: int
) -> tuple[Floats, Floats]:
    """Each user's cluster sums and sizes, by spherical k-means from the most typical and unlike items."""
    sums, sizes = np.zeros((len(starts) - 1, count, items.shape[1])), np.zeros((len(starts) - 1, count))
    for user in range(len(sums)):
        liked = columns[starts[user] : starts[user + 1]]
        if not len(liked):
            continue
        points, centers = directions[liked], np.zeros((count, items.shape[1]))
        centers[0] = points[np.argmax(points @ points.sum(axis=0))]
        nearest = points @ centers[0]
        for number in range(1, count):
            centers[number] = points[np.argmin(nearest)]
            nearest = np.maximum(nearest, points @ centers[number])
        for _ in range(CLUSTER_ROUNDS):
            cosines = points @ centers.T
            centers[:], sums[user], sizes[user] = 0, 0, 0
            for point in range(len(points)):
                number = int(np.argmax(cosines[point]))
                sizes[user, number] += 1
                for axis in range(items.shape[1]):
                    centers[number, axis] += points[point, axis]
                    sums[user, number, axis] += items[liked[point], axis]
            for center in centers:
                center /= np.linalg.norm(center) + 1e-300
    return sums, sizes
