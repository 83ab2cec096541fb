"""Whether a set can be anywhere within a top k.

A refutation shows that one of its blockers always scores at least as high as the set's weakest member. So
k − |S| + 1 refutations with no blocker in common keep the set out of every top k. A direction with fewer
rivals than that ahead proves the opposite. Both are searched for, and a set may have neither.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np

from recaudit.accessibility.solvers.geometry import Geometry
from recaudit.accessibility.solvers.nearest import nearest_points
from recaudit.accessibility.solvers.outcomes import MEETING, MEETING_DISTANCE, SEPARATED
from recaudit.accessibility.solvers.point_index import PointIndex, without
from recaudit.core.arrays import Floats, Ints, row_lengths

# Rounds of peeling by tiers. A search that finds this share of the refutations that it needs gets more.
ROUNDS, MOST_ROUNDS, CLOSE = 2, 4, 0.8
# The first tier holds back this many rivals for each that is scarce.
HELD, TIER_GROWTH = 20, 1.2
SCANS, STEPS_PER_SCAN = 4, 10
FIRST_STEP, MOMENTUM = 0.06, 0.7


@dataclass(frozen=True)
class Depth:
    """With neither a witness nor blockers, the question is open."""

    witness: Floats | None = None
    blockers: list[Ints] = field(default_factory=list)
    """Of each refutation."""


def depth_of(geometry: Geometry, index: PointIndex, members: Ints, within: int) -> Depth:
    """`index` holds `geometry.white`."""
    if within >= len(geometry.white):
        return Depth(np.zeros(geometry.vectors.shape[1]))
    search = _Search(geometry, index, members, within - len(members))
    groups, direction = search.peel([np.empty(0, np.int64)])
    scarcity = np.zeros(len(geometry.white))
    for attempt in count():
        if direction is None:
            break
        if (witness := search.witness(direction)) is None:
            direction = search.descend(direction)
            witness = search.witness(direction)
        if witness is not None:
            return Depth(witness)
        if attempt >= (MOST_ROUNDS if len(groups) >= CLOSE * (search.spare + 1) else ROUNDS):
            break
        scarcity += search.scarcity(direction)
        groups, direction = search.peel(_tiers(scarcity))
    return Depth(blockers=groups if len(groups) > search.spare else [])


def _tiers(scarcity: Floats) -> list[Ints]:
    """Ever fewer rivals to hold back, so that each refutation spends as few scarce ones as it can."""
    order = np.argsort(-scarcity)
    most = HELD * np.count_nonzero(scarcity >= 0.25) + 1
    sizes = np.unique((TIER_GROWTH ** np.arange(np.log(most) / np.log(TIER_GROWTH))).astype(int))
    return [order[:size] for size in (*sizes[::-1], 0)]


class _Search:
    def __init__(self, geometry: Geometry, index: PointIndex, members: Ints, spare: int) -> None:
        """`spare` rivals may come ahead of the weakest member."""
        self.geometry, self.index, self.members, self.spare = geometry, index, members, spare
        self.points = geometry.white

    def peel(self, tiers: Iterable[Ints]) -> tuple[list[Ints], Floats | None]:
        """Solves, removes the blockers and solves again, with each tier's rivals held back in turn.

        Returns the blockers and, if they are too few, a direction along which the set leads all the rest.
        """
        geometry, groups, direction = self.geometry, [], None
        spent, lead = np.zeros(len(self.points), bool), max(geometry.noise, MEETING_DISTANCE)
        for held_back in tiers:
            hidden = spent.copy()
            hidden[held_back] = hidden[self.members] = True
            while not hidden.all():
                index = without(self.index, hidden)
                found = nearest_points(index, geometry.has_ray, self.members[None], lead, explain=True)
                if found.outcomes[0] == SEPARATED:
                    direction = found.directions[0, : self.points.shape[1]]
                if found.outcomes[0] != MEETING:
                    break
                groups.append(np.unique(found.blockers[found.blockers >= 0]))
                if len(groups) > self.spare:
                    return groups, None
                spent[groups[-1]] = hidden[groups[-1]] = True
        return groups, self.points[self.members].mean(axis=0) if direction is None else direction

    def witness(self, direction: Floats) -> Floats | None:
        geometry, sets = self.geometry, self.members[None]
        witness = geometry.witnesses(direction[None], sets, self.spare)
        return witness[0] if geometry.separates(witness, sets, self.spare)[0] else None

    def scarcity(self, direction: Floats) -> Floats:
        """Every refutation needs a rival that is ahead along `direction`. Those, and the next, are scarce."""
        angles = self._angles(direction)[1]
        ranks = np.empty(len(angles))
        ranks[np.argsort(-angles)] = np.arange(len(angles))
        return np.asarray((1 + ranks / max(1, int(np.count_nonzero(angles >= 0)))) ** -2.0)

    def descend(self, direction: Floats) -> Floats:
        """Turns the direction down a smoothed count of the rivals ahead. Returns the best that it met."""
        best, fewest, velocity = direction, len(self.points), np.zeros_like(direction)
        for scan in range(SCANS + 1):
            direction = direction / (float(np.linalg.norm(direction)) or 1.0)
            weakest, angles = self._angles(direction)
            ahead = int(np.count_nonzero(angles >= 0))
            if ahead < fewest:
                best, fewest = direction, ahead
            if fewest <= self.spare or scan == SCANS:
                break
            watched = min(12 * ahead + 240, len(angles) - len(self.members))
            near = self.points[np.argpartition(-angles, watched - 1)[:watched]]
            steps = scan * STEPS_PER_SCAN + np.arange(STEPS_PER_SCAN)
            sizes = FIRST_STEP * (1 - steps / (SCANS * STEPS_PER_SCAN))
            direction = self._turn(direction, near, weakest, sizes, velocity)
        return best

    def _turn(self, direction: Floats, near: Floats, weakest: int, sizes: Floats, velocity: Floats) -> Floats:
        """Steps that look only at the `near` rivals. Returns the direction that had the fewest ahead."""
        members, scales = self.points[self.members], 1 / (row_lengths(near - self.points[weakest]) + 1e-300)
        best, fewest = direction, len(near) + 1
        for step, size in enumerate(sizes):
            member = members[np.argmin(members @ direction)]
            angles = (near @ direction - member @ direction) * scales
            ahead = int(np.count_nonzero(angles >= 0))
            if ahead <= fewest and step:
                best, fewest = direction, ahead
            edge = min(3 * ahead + 60, len(angles)) - 1
            width = max(float(np.partition(-angles, edge)[edge]) / 3, 1e-6)
            weights = scales / np.cosh(np.clip(angles / width, -20, 20) / 2) ** 2 * (scales < 1e12)
            slope = weights @ near - weights.sum() * member
            slope -= direction * (slope @ direction)
            velocity[:] = MOMENTUM * velocity + slope / (np.linalg.norm(slope) or 1.0)
            direction = direction - size * velocity
            if self.geometry.has_ray:
                direction[-1] = max(direction[-1], 0.0)
            direction /= np.linalg.norm(direction) or 1.0
        return best

    def _angles(self, direction: Floats) -> tuple[int, Floats]:
        """The weakest member, and each rival's lead over it for a unit of the distance between them."""
        scores = self.points @ direction
        weakest = int(self.members[np.argmin(scores[self.members])])
        squares = self._squares + self._squares[weakest] - 2 * (self.points @ self.points[weakest])
        angles = (scores - scores[weakest]) / np.sqrt(np.maximum(squares, 1e-14))
        angles[self.members] = -np.inf
        return weakest, angles

    @cached_property
    def _squares(self) -> Floats:
        return row_lengths(self.points) ** 2
