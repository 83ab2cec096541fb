"""Whether the least-squares user who likes just two items gets those two.

With H = basis · basisᵀ, pair (i, j) fails when some rival r has H[i, r] + H[j, r] at or over the pair's own
lower score. H itself is never held whole.
"""

import numpy as np

from recaudit.accessibility.solvers.geometry import principal_axes, transformed
from recaudit.accessibility.solvers.leaders import Leaders, find_leaders, new_leaders
from recaudit.accessibility.solvers.point_index import PointIndex, index_points
from recaudit.accessibility.solvers.screen import OPEN, PARTNERS, TIE, join_marks, screen
from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.kernels.compiling import kernel
from recaudit.core.kernels.panels import ZERO, aligned_zeros, dot
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick, no_tick, within

SINGULAR_CUTOFF = 1e-3


class FoldIn:
    def __init__(self, basis: Floats, rank: int, stable: bool) -> None:
        self.basis, self.rank, self.stable = basis, rank, stable
        self._index = index_points(basis)

    def passes(self, pairs: Ints) -> Bools:
        """Tests any pairs of rows, each by its own scan."""
        passed, direction = np.empty(len(pairs), bool), aligned_zeros((1, self._index.points.shape[1]))
        _scan(self._index, np.array(pairs, np.int64, order="C"), direction, new_leaders(self._index), passed)
        return passed

    def failures(self, pool: Ints, tick: Tick = no_tick) -> Bools:
        """Pool × pool, of which only the upper triangle counts."""
        marks, states = (
            screen(self.basis, pool, within(tick, 0, 0.9)),
            np.empty((len(pool), len(pool)), np.uint8),
        )

        def settle(rows: slice) -> None:
            join_marks(marks, rows.start, states[rows])
            first, second = np.divmod(np.flatnonzero(states[rows] == OPEN), len(pool))
            first += rows.start
            states[first, second] = ~self.passes(pool[np.column_stack([first, second])])

        for _ in map_blocks(settle, len(pool), PARTNERS, within(tick, 0.9, 1)):
            pass
        return states.view(bool)


def fold_in_of(vectors: Floats) -> FoldIn:
    singular, axes = principal_axes(vectors, 0.0, 1.0)
    kept = (singular >= SINGULAR_CUTOFF * singular[0]) & (singular > 0)
    weights = axes[kept] / singular[kept, None] if kept.any() else np.zeros((1, vectors.shape[1]))
    return FoldIn(transformed(vectors, 0.0, weights), int(kept.sum()), bool(kept.all()))


@kernel
def _scan(index: PointIndex, pairs: Ints, direction: Floats, leaders: Leaders, passed: Bools) -> None:
    for number in range(len(pairs)):
        first, second = pairs[number, 0], pairs[number, 1]
        for axis in range(direction.shape[1]):
            direction[0, axis] = index.points[first, axis] + index.points[second, axis]
        bar = min(dot(index.points, first, direction, ZERO), dot(index.points, second, direction, ZERO)) - TIE
        passed[number] = find_leaders(index, direction, pairs[number], bar, leaders) <= bar
