"""Whether the least-squares user who likes just two items gets those two.

With H = basis · basisᵀ, pair (i, j) fails when some rival r has H[i, r] + H[j, r] at or over the pair's own
lower score. Such a rival is high in row i or in row j. So a whole pool is screened by walking just the top
of each item's row, against 32 partners at once. A scan of all rivals is left for the few pairs whose score
is too low for the walks to prove them. H itself is never held whole.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.field import Field, Leaders, field_of, find_leaders, new_leaders
from recaudit.accessibility.geometry import principal_axes, transformed
from recaudit.arrays import Bools, Floats, Ints
from recaudit.inputs.snapshot import Vectors
from recaudit.panels import ZERO, aligned_zeros, dot
from recaudit.parallel import Tick, kernel, map_blocks, no_tick
from recaudit.ranking.model import VectorModel
from recaudit.ranking.top_k import top_k
from recaudit.simd import at_least, element, load, multiply_add
from recaudit.work import within

SINGULAR_CUTOFF = 1e-3
# Scores are entries of a projection, so their rounding error is absolute. Twins must tie.
TIE = 1e-12
WALK = 128
PARTNERS = 32
BEATEN, OPEN, PROVEN = 0, 1, 2


class Walks(NamedTuple):
    """For each pool item, the top of its row of H. Items are numbered among those that any walk visits."""

    pool: Ints
    own: Floats
    rivals: Ints
    scores: Floats


class FoldIn:
    def __init__(self, basis: Floats, rank: int, stable: bool) -> None:
        self.basis, self.rank, self.stable = basis, rank, stable
        self._field = field_of(basis)

    def passes(self, pairs: Ints) -> Bools:
        """Tests any pairs of rows, each by its own scan."""
        passed, direction = np.empty(len(pairs), bool), aligned_zeros((1, self._field.points.shape[1]))
        _scan(self._field, np.array(pairs, np.int64, order="C"), direction, new_leaders(self._field), passed)
        return passed

    def failures(self, pool: Ints, tick: Tick = no_tick) -> Bools:
        """Pool × pool, of which only the upper triangle counts."""
        states = self._screen(pool, within(tick, 0, 0.9))

        def settle(rows: slice) -> None:
            # This writes on and above the diagonal, and later rows read neither of these rows' stretches.
            both = np.minimum(states[rows, rows.start :], states[rows.start :, rows].T)
            first, second = np.nonzero(both == OPEN)
            first, second = first[first < second], second[first < second]
            both[first, second] = self.passes(pool[rows.start + np.column_stack([first, second])])
            states[rows, rows.start :] = both == BEATEN

        for _ in map_blocks(settle, len(pool), 2 * PARTNERS, within(tick, 0.9, 1)):
            pass
        return states.view(bool)

    def _screen(self, pool: Ints, tick: Tick) -> Ints:
        """What the walk along each item's row (first axis) shows of its pair with each partner."""
        members = self.basis[pool]
        model = VectorModel(Vectors(np.arange(len(self.basis)), self.basis), Vectors(pool, members[:, None]))
        rivals, scores = top_k(model, WALK)
        visited, numbers = np.unique(np.column_stack([pool, rivals]), return_inverse=True)
        walks = Walks(numbers[:, 0].copy(), (members * members).sum(axis=1), numbers[:, 1:].copy(), scores)
        states, visited_basis = np.empty((len(pool), len(pool)), np.uint8), self.basis[visited]

        def screen(block: slice) -> None:
            partners = np.resize(np.arange(block.start, block.stop), PARTNERS)
            slab = visited_basis @ members[partners].T
            slab[walks.pool[partners], np.arange(PARTNERS)] = -np.inf
            theirs = np.stack([walks.own[partners], scores[partners, -1]])
            _walk(walks, slab, theirs, aligned_zeros((2, PARTNERS)), states, block.start)

        for _ in map_blocks(screen, len(pool), PARTNERS, tick):
            pass
        return states


def fold_in_of(vectors: Floats) -> FoldIn:
    singular, axes = principal_axes(vectors, 0.0, 1.0)
    kept = (singular >= SINGULAR_CUTOFF * singular[0]) & (singular > 0)
    weights = axes[kept] / singular[kept, None] if kept.any() else np.zeros((1, vectors.shape[1]))
    return FoldIn(transformed(vectors, 0.0, weights), int(kept.sum()), bool(kept.all()))


@kernel
def _walk(walks: Walks, slab: Floats, partners: Floats, scratch: Floats, states: Ints, first: int) -> None:
    """`slab` is H for visited items × partners; `partners` holds their own scores and their walks' ends.

    A pair's bar is split between its two walks, so a rival over the bar is over its part in one of them.
    """
    for item in range(len(states)):
        own, end = walks.own[item], walks.scores[item, -1]
        for lane in range(PARTNERS):
            bar = min(own, partners[0, lane]) + element(slab, walks.pool[item] * PARTNERS + lane) - TIE
            scratch[0, lane], scratch[1, lane] = bar, (bar + end - partners[1, lane]) / 2
        proven, alive = at_least(load(scratch, PARTNERS, PARTNERS), end), 2**PARTNERS - 1
        for step in range(walks.rivals.shape[1]):
            rival, score = walks.rivals[item, step], walks.scores[item, step]
            if not step % 4 and not alive & ~at_least(load(scratch, PARTNERS, PARTNERS), score):
                break
            if rival != walks.pool[item]:
                sums = multiply_add(load(slab, rival * PARTNERS, PARTNERS), 1.0, score)
                alive &= ~at_least(sums, load(scratch, 0, PARTNERS))
        for lane in range(min(PARTNERS, len(states) - first)):
            states[item, np.uint64(first + lane)] = (alive >> lane & 1) << (proven >> lane & 1)


@kernel
def _scan(field: Field, pairs: Ints, direction: Floats, leaders: Leaders, passed: Bools) -> None:
    for number in range(len(pairs)):
        first, second = pairs[number, 0], pairs[number, 1]
        for axis in range(direction.shape[1]):
            direction[0, axis] = field.points[first, axis] + field.points[second, axis]
        bar = min(dot(field.points, first, direction, ZERO), dot(field.points, second, direction, ZERO)) - TIE
        passed[number] = find_leaders(field, direction, pairs[number], bar, bar + TIE / 2, leaders) <= bar
