"""What the compiled solvers say about each set, and how sure they must be."""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.point_index import PointIndex
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel

SEPARATED, MEETING, STALLED = 1, 0, -1
MEETING_DISTANCE = 1e-10
MARGIN_ERROR = 1e-6
# When any separation will do, the steps end at this share of the lead that the binding differences have.
GOOD_LEAD = 0.3


class Nearest(NamedTuple):
    outcomes: Ints
    distances: Floats
    blame: Ints
    """Sets × members. Where the hulls meet: the rival with the most weight against that member, else −1."""
    blockers: Ints
    """Where the hulls meet: all rivals with weight, padded with −1."""
    directions: Floats
    """Where they do not: a direction along which the set leads. This and `blockers` may have no columns."""


def new_nearest(index: PointIndex, sets: Ints, explain: bool) -> Nearest:
    """With every set stalled. `explain` makes room for blockers and directions."""
    count, most = len(sets), min(index.axes, len(index.points)) + 3
    blame, blockers = np.full(sets.shape, -1), np.full((count, most * explain), -1)
    directions = np.zeros((count, index.points.shape[1] * explain))
    return Nearest(np.full(count, STALLED, np.int8), np.empty(count), blame, blockers, directions)


@subkernel
def record_meeting(found: Nearest, number: int, members: Ints, ends: Ints, shares: Floats, size: int) -> None:
    """`shares` are convex weights over the first `size` of `ends`, each a member and a rival."""
    found.outcomes[number] = MEETING
    for place in range(len(members)):
        heaviest = 1e-9
        for row in range(size):
            if ends[row, 0] == members[place] and shares[row] > heaviest:
                found.blame[number, place], heaviest = ends[row, 1], shares[row]
    for row in range(min(size, found.blockers.shape[1])):
        found.blockers[number, row] = ends[row, 1] if shares[row] > 0 else -1


@subkernel
def record_direction(found: Nearest, number: int, direction: Floats) -> None:
    for axis in range(found.directions.shape[1]):
        found.directions[number, axis] = direction[0, axis]
