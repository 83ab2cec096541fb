"""User-based and item-based nearest neighbours.

The two are one algorithm on the ratings and on their transpose. A cell's score is its row's mean plus the
similarity-weighted mean deviation of the nearest rows that have a rating in that column. Similarity is the
cosine of mean-centred rows, and only positive ones count. For implicit feedback nothing is centred and the
score is the weighted sum. `implicit` fixes an item's neighbours before it knows the user, which is another
algorithm. Time grows as rows × ratings; memory is one tile.
"""

from collections.abc import Iterator

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, divide, row_sizes
from recaudit.core.kernels.compiling import kernel
from recaudit.core.kernels.threads import map_blocks
from recaudit.recommenders.interface import Trained, Training
from recaudit.recommenders.matrices import entry_rows, unit_sparse_rows, with_values
from recaudit.recommenders.parameters import ItemKnn, UserKnn
from recaudit.recommenders.shortlist import Tile, shortlist, tile_rows

MIN_SIMILARITY = 1e-6


def train_neighbors(training: Training, parameters: UserKnn | ItemKnn) -> Trained:
    by_user, explicit = isinstance(parameters, UserKnn), training.snapshot.explicit
    ratings = training.ratings if explicit else training.liked.astype(np.float64)
    rows = ratings if by_user else Sparse(ratings.T)
    means = divide(rows.sum(axis=1), row_sizes(rows)) if explicit else np.zeros(rows.shape[0])
    deviations = rows.data - means[entry_rows(rows)]
    # A row of equal ratings has no direction, even when its mean was rounded.
    deviations[np.abs(deviations) < 1e-12 * np.abs(rows.data)] = 0
    directions = unit_sparse_rows(with_values(rows, deviations))
    across, starts, columns = (
        Sparse(directions.T),
        rows.indptr.astype(np.int64),
        rows.indices.astype(np.int64),
    )

    def scored(sums: Floats, weights: Floats, counts: Ints, own_means: Floats) -> Floats:
        scores = own_means[:, None] + divide(sums, weights) if explicit else sums
        scores[counts < min(parameters.min_neighbors, parameters.neighbors)] = np.nan
        return scores

    def score(block: slice) -> Tile:
        similarities = (directions[block] @ across).toarray()
        np.fill_diagonal(similarities[:, block], 0)
        nearest = _sum_nearest(similarities, starts, columns, deviations, rows.shape[1], parameters.neighbors)
        scores = scored(*nearest, means[block])
        return Tile(block.start, 0, scores) if by_user else Tile(0, block.start, scores.T)

    def tiles() -> Iterator[Tile]:
        return map_blocks(score, rows.shape[0], tile_rows(max(rows.shape)), training.tick)

    def predict(users: Ints, items: Ints) -> Floats:
        predicted = np.full(len(users), np.nan)
        for first_user, first_item, scores in tiles():
            row, column = users - first_user, items - first_item
            inside = (row >= 0) & (row < scores.shape[0]) & (column >= 0) & (column < scores.shape[1])
            predicted[inside] = scores[row[inside], column[inside]]
        fallback = np.nan_to_num(means[users if by_user else items], nan=ratings.data.mean())
        return np.where(np.isnan(predicted), fallback, predicted)

    def score_histories(histories: Sparse) -> Floats:
        """A like is the highest rating."""
        if by_user:
            similarities = (unit_sparse_rows(histories) @ across).toarray()
            nearest = _sum_nearest(
                similarities, starts, columns, deviations, rows.shape[1], parameters.neighbors
            )
            return scored(*nearest, np.zeros(1))
        used = np.unique(histories.indices)
        new = Sparse(histories[:, used].T)
        liked = (ratings.data.max() - means[used])[entry_rows(new)] if explicit else new.data
        similarities = (directions @ directions[used].T).toarray()
        entries = new.indptr.astype(np.int64), new.indices.astype(np.int64), liked
        return scored(*_sum_nearest(similarities, *entries, new.shape[1], parameters.neighbors), means).T

    return Trained(
        rank=lambda depth: shortlist(tiles(), training, depth),
        predict=predict if explicit else None,
        # Ratings that are all equal have no direction, and so no neighbours.
        score_histories=None if by_user and explicit else score_histories,
    )


@kernel
def _sum_nearest(
    similarities: Floats, starts: Ints, columns: Ints, values: Floats, width: int, neighbors: int
) -> tuple[Floats, Floats, Ints]:
    """Visits rows from the most similar down, and each column takes the first `neighbors` that rated it."""
    shape = (len(similarities), width)
    sums, weights, counts = np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int32)
    for row in range(len(similarities)):
        similar = np.flatnonzero(similarities[row] > MIN_SIMILARITY)
        for other in similar[np.argsort(-similarities[row][similar], kind="mergesort")]:
            weight = similarities[row, other]
            for entry in range(starts[other], starts[other + 1]):
                column = columns[entry]
                if counts[row, column] < neighbors:
                    counts[row, column] += 1
                    sums[row, column] += weight * values[entry]
                    weights[row, column] += weight
    return sums, weights, counts
