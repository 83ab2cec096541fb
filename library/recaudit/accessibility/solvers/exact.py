"""Settles whether many sets are accessible, and by what margin."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from recaudit.accessibility.solvers.cone import new_workspace
from recaudit.accessibility.solvers.geometry import geometry_of, margin_points
from recaudit.accessibility.solvers.gram import gram_margins, gram_of
from recaudit.accessibility.solvers.guides import Guides, guides_of
from recaudit.accessibility.solvers.nearest import nearest_points
from recaudit.accessibility.solvers.outcomes import MEETING_DISTANCE, SEPARATED, STALLED, Nearest, new_nearest
from recaudit.accessibility.solvers.point_index import index_points
from recaudit.accessibility.solvers.proofs import Refutation, hull_distance, prove
from recaudit.core.arrays import Arrays, Bools, Floats, Ints
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick, no_tick
from recaudit.core.work import Work

BLOCK_SECONDS = 0.3
# Guides take a copy of all the points, which a few items among very many do not repay.
POINTS_PER_GUIDE = 100


class ExactSolver:
    """Sets are rows of `vectors`, and their rivals are all the other rows.

    With `margin_pool`, the rows that fix the margin's unit, `solve` also gives margins.
    """

    def __init__(
        self,
        vectors: Floats,
        biases: Floats | None = None,
        margin_pool: Ints | None = None,
        enclosed: Ints | None = None,
        witnessed: Ints | None = None,
        witnesses: Floats | None = None,
    ) -> None:
        self.geometry, self._margin_pool = geometry_of(vectors, biases), margin_pool
        self.index = index_points(self.geometry.white)
        self._margin_index = self._gram = None
        if margin_pool is not None:
            points = margin_points(vectors, biases, margin_pool)
            self._margin_index = index_points(points)
            self._gram = gram_of(points) if biases is None else None
        # A row for each item known to lie in the hull of others: it, the heaviest of them, then all of them.
        self._enclosed = np.empty((0, 2), np.int64) if enclosed is None else enclosed
        self._guide(witnessed, witnesses)

    def _guide(self, items: Ints | None, witnesses: Floats | None) -> None:
        """The search for a pair's witness starts between those of its items."""
        self._witnessed, self._witnesses = items, witnesses
        self._guides: Guides | None = None

    @property
    def arguments(self) -> Arrays:
        given = {"biases": self.geometry.biases, "margin_pool": self._margin_pool, "enclosed": self._enclosed}
        given |= {"witnessed": self._witnessed, "witnesses": self._witnesses}
        return {"vectors": self.geometry.vectors} | {name: at for name, at in given.items() if at is not None}

    @cached_property
    def seconds_per_set(self) -> float:
        count, axes = self.geometry.white.shape
        # More rivals take more scans, as well as longer ones.
        verdict = 1e-6 + 5e-11 * count ** (4 / 3) * axes
        if self._gram is not None:
            return float(1e-6 + 8e-10 * count**2)
        return float(verdict if self._margin_index is None else 3 * verdict + 2e-8 * axes**2)

    def work(self, count: int, pairs: Callable[[slice], Ints]) -> Work:
        def part(rows: slice) -> Arrays:
            return {"pairs": pairs(rows).astype(np.int32)}

        return Work(self, count, part, self.seconds_per_set, fewest_rows=100, most_rows=524_288)

    def settle_items(self, items: Ints, tick: Tick = no_tick) -> Bools:
        """Verdicts for single items, ascending. Their proofs then spare `solve` much of its work."""
        self._guide(None, None)
        found = list(
            map_blocks(lambda rows: self._verdicts(items[rows, None]), len(items), self._block(items), tick)
        )
        outcomes, _, blame, blockers, directions = (
            np.concatenate(parts) for parts in zip(*found, strict=True)
        )
        self._enclosed = np.column_stack([items, blame, blockers])[(blockers >= 0).any(axis=1)]
        if len(items) * POINTS_PER_GUIDE >= len(self.index.points):
            known = directions.any(axis=1)
            self._guide(items[known], directions[known].astype(np.float32))
        return np.asarray(outcomes == SEPARATED)

    def solve(self, part: Arrays, tick: Tick = no_tick) -> Arrays:
        """For `pairs`: `exact`, `blame` (see `Nearest`) and, if wanted, `margin`."""
        pairs = part["pairs"]
        if self._guides is None and self._witnessed is not None and self._witnesses is not None:
            self._guides = guides_of(self.index, self._witnessed, self._witnesses)
        blocks = list(
            map_blocks(lambda rows: self._settle(pairs[rows]), len(pairs), self._block(pairs), tick)
        )
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def count_hard(self, pairs: Ints) -> int:
        """How many of the pairs would need the slow solver."""
        return sum(
            map_blocks(
                lambda rows: int((self._quick_verdicts(pairs[rows]).outcomes == STALLED).sum()), len(pairs), 4
            )
        )

    def _block(self, sets: Ints) -> int:
        return max(1, min(int(BLOCK_SECONDS / self.seconds_per_set), len(sets) // 16))

    def _settle(self, pairs: Ints) -> Arrays:
        blame = np.column_stack([self._enclosure_blame(*sides) for sides in (pairs.T, pairs.T[::-1])])
        exact, unknown = np.zeros(len(pairs), bool), np.maximum(*blame.T) < 0
        found = self._verdicts(pairs[unknown])
        exact[unknown], blame[unknown] = found.outcomes == SEPARATED, found.blame
        answer: Arrays = {"exact": exact, "blame": blame.astype(np.int32)}
        if self._margin_index is not None:
            answer["margin"] = np.zeros(len(pairs))
            answer["margin"][exact] = self._margins(pairs[exact])
        return answer

    def _enclosure_blame(self, items: Ints, partners: Ints) -> Ints:
        """An item in the hull of some rivals stays there, unless its partner is one of them."""
        if not len(self._enclosed):
            return np.full(len(items), -1)
        known = self._enclosed[np.searchsorted(self._enclosed[:-1, 0], items)]
        return np.where(
            (known[:, 0] == items) & (known[:, 2:] != partners[:, None]).all(axis=1), known[:, 1], -1
        )

    def _verdicts(self, sets: Ints) -> Nearest:
        found = self._quick_verdicts(sets)
        for row in np.flatnonzero(found.outcomes == STALLED):
            proof = prove(self.geometry, sets[row])
            if isinstance(proof, Refutation):
                found.blame[row, proof.weights > 1e-9] = proof.blockers[proof.blocker_weights.argmax()]
            else:
                found.outcomes[row] = SEPARATED
        return found

    def _quick_verdicts(self, sets: Ints) -> Nearest:
        if self.geometry.is_simplex:
            found = new_nearest(self.index, sets, sets.shape[1] == 1)
            found.outcomes[:] = SEPARATED
            return found
        lead = max(self.geometry.noise, MEETING_DISTANCE)
        space = new_workspace(self.index, lead, self._guides)
        return nearest_points(self.index, self.geometry.has_ray, sets, lead, sets.shape[1] == 1, space)

    def _margins(self, pairs: Ints) -> Floats:
        margins = np.full(len(pairs), np.nan) if self._gram is None else gram_margins(self._gram, pairs)
        if (left := np.isnan(margins)).any():
            margins[left] = self._distances(pairs[left])
        return margins

    def _distances(self, sets: Ints) -> Floats:
        assert self._margin_index is not None
        index, has_ray = self._margin_index, self.geometry.biases is not None
        found = nearest_points(index, has_ray, sets, None)
        for row in np.flatnonzero(found.outcomes == STALLED):
            found.distances[row] = hull_distance(index.points[:, : index.axes], has_ray, sets[row])
        return found.distances


def first_with_positive_score(vectors: Floats, items: Ints, tick: Tick = no_tick) -> Bools:
    """Whether some direction ranks each item first, and above the origin too.

    Scale two such directions until both items score the same, and high enough to drown any biases: a user
    with both vectors gets those two items.
    """
    return ExactSolver(np.vstack([vectors, np.zeros_like(vectors[:1])])).settle_items(items, tick)
