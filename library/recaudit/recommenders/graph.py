"""PageRank on the undirected graph of users, liked items and item attributes.

Every edge joins an item to something else, so a walk is on an item at every second step. With A the step onto
items, B the step off them, d the damping and r the restarts, the items' scores x solve

    (I − d²AB) x = (1 − d)(r_items + d A r_others).

AB is similar to a positive semi-definite matrix, so the system's eigenvalues lie in [1 − d², 1], and
Chebyshev iteration solves it in a number of steps known beforehand: 18 double steps at d = 0.85, where power
iteration takes 64. Many users are solved at once, as the columns of sparse × dense products.
"""

from collections.abc import Iterator
from math import ceil, log, sqrt

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Floats, Sparse, normalize_rows, row_sizes
from recaudit.core.kernels.threads import map_blocks
from recaudit.data.lists import Candidates
from recaudit.recommenders.baselines import same_order_for_all
from recaudit.recommenders.documents import item_labels
from recaudit.recommenders.interface import Trained, Training
from recaudit.recommenders.parameters import PageRank, PersonalizedPageRank
from recaudit.recommenders.shortlist import Tile, shortlist, tile_rows

TOLERANCE = 1e-9
USERS_AT_ONCE = 16


class ItemWalk:
    def __init__(self, edges: Sparse, damping: float) -> None:
        """`edges` has a column for each item and a row for each other node, users first."""
        self.edges, self.damping = edges, damping
        self._from_others = normalize_rows(edges)
        self._onto_items, self._off_items = Sparse(self._from_others.T), Sparse(normalize_rows(edges.T).T)

    def overall(self) -> Floats:
        """Each item's score when the walk restarts at any node that has an edge."""
        others, items = row_sizes(self._off_items) > 0, row_sizes(self._onto_items) > 0
        restarts = items + self.damping * (self._onto_items @ others)
        return self._solve(restarts / (others.sum() + items.sum()))

    def personal(self, users: slice) -> Floats:
        """Users × items: the scores when the walk restarts at that user."""
        return self._solve(self.damping * self._from_others[users].T.toarray(order="C")).T

    def from_histories(self, histories: Sparse) -> Floats:
        """The same for new users, who add no edge."""
        scores = self._solve(self.damping * normalize_rows(histories).T.toarray(order="C")).T
        return np.where(scores > 0, scores, np.nan)

    def _solve(self, restarts: Floats) -> Floats:
        squared = self.damping**2
        middle, radius = 1 - squared / 2, squared / 2
        decay = radius / (middle + sqrt(1 - squared))
        residual = (1 - self.damping) * restarts
        step, ratio = residual / middle, radius / middle
        scores = step.copy()
        for _ in range(ceil(log(TOLERANCE) / log(max(decay, TOLERANCE)))):
            residual += self._onto_items @ (squared * (self._off_items @ step))
            residual -= step
            weight = 1 / (2 * middle - radius * ratio)
            step *= radius * weight * ratio
            step += 2 * weight * residual
            scores += step
            ratio = radius * weight
        return scores


def walk_of(training: Training, damping: float) -> ItemWalk:
    """Tags are left out: they are free text, which the content models read."""
    snapshot = training.snapshot
    labels = [labels.members for kind, labels in item_labels(snapshot).items() if kind != "tags"]
    edges = sparse.vstack([training.liked, *(members.T for members in labels)], "csr", np.float64)
    return ItemWalk(Sparse(edges), damping)


def train_pagerank(training: Training, parameters: PageRank) -> Trained:
    scores = walk_of(training, parameters.damping).overall()
    average = scores[training.snapshot.catalog].mean()

    def rank(depth: int) -> Candidates:
        lists = same_order_for_all(training, scores, depth)
        return Candidates(lists, scores[lists] - average)

    return Trained(rank=rank, score_histories=lambda histories: np.tile(scores, (histories.shape[0], 1)))


def train_personalized_pagerank(training: Training, parameters: PersonalizedPageRank) -> Trained:
    walk = walk_of(training, parameters.damping)

    def score(users: slice) -> Tile:
        scores = walk.personal(users)
        return Tile(users.start, 0, np.where(scores > 0, scores, np.nan))

    def tiles() -> Iterator[Tile]:
        block = tile_rows(max(walk.edges.shape), USERS_AT_ONCE)
        return map_blocks(score, len(training.snapshot.user_ids), block, training.tick)

    return Trained(
        rank=lambda depth: shortlist(tiles(), training, depth), score_histories=walk.from_histories
    )
