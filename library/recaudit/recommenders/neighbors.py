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

    def score(block: slice) -> Tile:
        similarities = (directions[block] @ across).toarray()
        np.fill_diagonal(similarities[:, block], 0)
        sums, weights, counts = _sum_nearest(
            similarities, starts, columns, deviations, rows.shape[1], parameters.neighbors
        )
        scores = means[block, None] + divide(sums, weights) if explicit else sums
        scores[counts < min(parameters.min_neighbors, parameters.neighbors)] = np.nan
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

    return Trained(
        rank=lambda depth: shortlist(tiles(), training, depth), predict=predict if explicit else None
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
