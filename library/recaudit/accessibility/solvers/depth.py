"""Whether a set can be anywhere within a top k.

A refutation shows that one of its blockers always scores at least as high as the set's weakest member. So
k − |S| + 1 refutations with no blocker in common keep the set out of every top k. With many dimensions each
takes so many blockers that they run out, and a `crowd` proves more. A direction with fewer rivals than that
ahead proves the opposite, and `annealing` seeks it. A set may have none of the three.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from recaudit.accessibility.solvers.annealing import anneal
from recaudit.accessibility.solvers.cone import new_workspace
from recaudit.accessibility.solvers.crowd import Crowd, find_crowd
from recaudit.accessibility.solvers.geometry import Geometry
from recaudit.accessibility.solvers.nearest import nearest_points
from recaudit.accessibility.solvers.outcomes import MEETING, MEETING_DISTANCE, SEPARATED
from recaudit.accessibility.solvers.point_index import PointIndex, without
from recaudit.accessibility.solvers.proofs import refutation_among
from recaudit.accessibility.solvers.surroundings import View, foremost, surroundings_of
from recaudit.core.arrays import Floats, Ints

# Peeling by tiers is tried while it has this share of the refutations that it needs, for so many rounds.
CLOSE, ROUNDS = 0.6, 2
# The first tier holds back this many rivals for each that is scarce.
HELD, TIER_GROWTH = 20, 1.2
# A crowd proves less than is true. It is sought only if the best direction has this many ahead.
AHEAD_PER_PLACE, AXES_PER_AHEAD = 1.8, 8


@dataclass(frozen=True)
class Depth:
    """With no witness, blockers or crowd, the question is open."""

    witness: Floats | None = None
    blockers: list[Ints] = field(default_factory=list)
    """Of each refutation."""
    crowd: Crowd | None = None


def depth_of(geometry: Geometry, index: PointIndex, members: Ints, within: int) -> Depth:
    """`index` holds `geometry.white`."""
    if within >= len(geometry.white):
        return Depth(np.zeros(geometry.vectors.shape[1]))
    spare = within - len(members)
    search = _Search(geometry, index, members, spare)
    groups, direction = search.peel([np.empty(0, np.int64)])
    if direction is None:
        return Depth(blockers=groups)
    if not groups and (witness := search.witness(direction)) is not None:
        return Depth(witness)
    around, scarcity = surroundings_of(geometry, members, search.mix(groups)), np.zeros(len(geometry.white))
    for attempt in range(ROUNDS + 1):
        view = anneal(around, around.view(direction), spare)
        # Twins count as ahead, though they may be behind by a hair.
        if view.ahead <= spare + around.twins and (witness := search.witness(view.direction)) is not None:
            return Depth(witness)
        deep = view.ahead >= AHEAD_PER_PLACE * (spare + 1) + len(direction) / AXES_PER_AHEAD
        if deep and not attempt and (crowd := find_crowd(around, view, spare)):
            return Depth(crowd=crowd)
        if attempt == ROUNDS or len(groups) + 1 < CLOSE * (spare + 1):
            break
        scarcity += _scarcity(view)
        groups, direction = search.peel(_tiers(scarcity))
        if direction is None:
            return Depth(blockers=groups)
    return Depth()


def _scarcity(view: View) -> Floats:
    """Every refutation needs a rival that is ahead in the view. Those, and the next, are scarce."""
    ahead, scarcity = max(1, view.ahead), np.zeros(len(view.angles))
    rivals = foremost(view.angles, 2 * HELD * ahead)
    scarcity[rivals] = (1 + np.arange(len(rivals)) / ahead) ** -2.0
    return scarcity


def _tiers(scarcity: Floats) -> list[Ints]:
    """Ever fewer rivals to hold back, so that each refutation spends as few scarce ones as it can."""
    most = HELD * np.count_nonzero(scarcity >= 0.25) + 1
    order = foremost(scarcity, int(most))
    sizes = np.unique((TIER_GROWTH ** np.arange(np.log(most) / np.log(TIER_GROWTH))).astype(int))
    return [order[:size] for size in (*sizes[::-1], 0)]


class _Search:
    def __init__(self, geometry: Geometry, index: PointIndex, members: Ints, spare: int) -> None:
        """`spare` rivals may come ahead of the weakest member."""
        self.geometry, self.index, self.members, self.spare = geometry, index, members, spare
        self.points, self.lead = geometry.white, max(geometry.noise, MEETING_DISTANCE)
        self.space = new_workspace(index, self.lead)

    def peel(self, tiers: Iterable[Ints]) -> tuple[list[Ints], Floats | None]:
        """Solves, removes the blockers and solves again, with each tier's rivals held back in turn.

        Returns the blockers and, if they are too few, a direction along which the set leads all the rest.
        """
        geometry, groups, direction = self.geometry, [], None
        spent = np.zeros(len(self.points), bool)
        for held_back in tiers:
            hidden = spent.copy()
            hidden[held_back] = hidden[self.members] = True
            while not hidden.all():
                index = without(self.index, hidden)
                found = nearest_points(
                    index, geometry.has_ray, self.members[None], self.lead, True, self.space
                )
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

    def mix(self, groups: list[Ints]) -> Floats:
        """Weights over the members of a point that lies deep among the rivals: the last refutation's."""
        count = len(self.members)
        last = refutation_among(self.geometry, self.members, groups[-1]) if groups and count > 1 else None
        return last.weights if last else np.full(count, 1 / count)
