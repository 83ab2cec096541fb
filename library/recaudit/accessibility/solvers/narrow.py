"""The sets on which `nearest` stalls: those whose hulls meet or part by a hair.

Trained models are full of them, because items with the same few raters differ only by rounding. The point
nearest the origin is then a tiny sum of long differences, and its direction is lost. So this solver keeps
the direction itself: the shortest u along which each member leads each rival by 1. The distance is 1 / |u|.

As in `nearest`, each answer is checked apart from the steps: by the lead along u, or by the weighted sum.
"""

import numpy as np

from recaudit.accessibility.solvers.corral import RAY
from recaudit.accessibility.solvers.dual_qp import DualQp, bind, new_dual_qp, release_all
from recaudit.accessibility.solvers.leaders import Leaders, find_leaders, new_leaders
from recaudit.accessibility.solvers.outcomes import (
    GOOD_LEAD,
    MARGIN_ERROR,
    MEETING_DISTANCE,
    SEPARATED,
    STALLED,
    Nearest,
    record_direction,
    record_meeting,
)
from recaudit.accessibility.solvers.point_index import PointIndex, any_rival, lowest_member
from recaudit.accessibility.solvers.shortlist import Shortlist, enlist, new_shortlist, renew, strongest
from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel, subkernel
from recaudit.core.kernels.panels import ZERO, add_scaled, clear, dot

STEPS_PER_AXIS = 200
RAY_TOLERANCE = 1e-14
LISTED_SCANS = 8


def settle_stalled(index: PointIndex, has_ray: bool, sets: Ints, proving_lead: float, found: Nearest) -> None:
    """Tries again each set that is stalled in `found`. An infinite `proving_lead` asks for the distance."""
    if (found.outcomes == STALLED).any():
        space = new_dual_qp(index), new_leaders(index), new_shortlist(index, LISTED_SCANS)
        _solve_stalled(index, has_ray, sets, proving_lead, *space, found)


@kernel
def _solve_stalled(
    index: PointIndex,
    has_ray: bool,
    sets: Ints,
    proving_lead: float,
    qp: DualQp,
    leaders: Leaders,
    shortlist: Shortlist,
    found: Nearest,
) -> None:
    direction, last_axis = qp.direction, len(qp.basis) - 1
    optimal = proving_lead == np.inf
    for number in range(len(sets)):
        if found.outcomes[number] != STALLED:
            continue
        members, size, listed, just_scanned = sets[number], ZERO, ZERO + 1, False
        release_all(qp)
        enlist(shortlist, ZERO, index, any_rival(index, members))
        for _ in range(STEPS_PER_AXIS * (last_axis + 2)):
            length = max(np.sqrt(dot(direction, ZERO, direction, ZERO)), 1e-300)
            if has_ray and direction[0, last_axis] < -RAY_TOLERANCE * length:
                member = rival = ZERO + RAY
            else:
                if has_ray:
                    direction[0, last_axis] = max(direction[0, last_axis], 0.0)
                member, lowest = lowest_member(index, members, direction)
                rival, highest = strongest(shortlist, listed, index, direction, length)
                if lowest - highest >= _wanted_lead(proving_lead, length):
                    if just_scanned:
                        break
                    highest = find_leaders(index, direction, members, lowest - 1, leaders)
                    lead, distance = (lowest - highest) / length, _gap(index, qp, size)
                    if lead > proving_lead or (optimal and distance - max(lead, 0.0) <= MARGIN_ERROR):
                        found.outcomes[number], found.distances[number] = SEPARATED, distance
                        record_direction(found, number, direction)
                        break
                    listed = renew(shortlist, listed, index, direction, lowest - 1, leaders)
                    just_scanned = True
                    continue
            size, feasible = _require_lead(index, qp, size, member, rival)
            just_scanned = False
            if not feasible or dot(direction, ZERO, direction, ZERO) * MEETING_DISTANCE**2 >= 1:
                found.distances[number] = _gap(index, qp, size)
                if found.distances[number] <= (MARGIN_ERROR if optimal else MEETING_DISTANCE):
                    record_meeting(found, number, members, qp.ends, qp.shares, size)
                if not feasible or found.outcomes[number] != STALLED:
                    break


@subkernel
def _wanted_lead(proving_lead: float, length: float) -> float:
    """The lead over the shortlist, along a direction of this length, that is worth a scan of all rivals."""
    if proving_lead < np.inf:
        return min(max(GOOD_LEAD, 1.01 * proving_lead * length), 1 - 1e-9)
    return min(1 - MARGIN_ERROR / 2 * length, 1 - 1e-9) if MARGIN_ERROR / 2 * length < 1 else -np.inf


@subkernel
def _require_lead(index: PointIndex, qp: DualQp, size: int, member: int, rival: int) -> tuple[int, bool]:
    """`bind` for the member's lead of 1 over the rival, or for `RAY` a bias weight of 0."""
    normal, apart, bound = qp.normal, 1.0, 0.0
    qp.ends[size, 0], qp.ends[size, 1], qp.lengths[size] = member, rival, apart
    clear(normal, ZERO)
    if member == RAY:
        normal[0, len(qp.basis) - 1] = 1.0
    else:
        add_scaled(normal, ZERO, 1.0, index.points, member)
        add_scaled(normal, ZERO, -1.0, index.points, rival)
        apart = np.sqrt(dot(normal, ZERO, normal, ZERO))
        if apart <= MEETING_DISTANCE:  # Twins: their difference alone settles it.
            qp.ends[0, 0], qp.ends[0, 1], qp.lengths[0], qp.weights[0] = member, rival, 1.0, 1.0
            return 1, False
        for axis in range(normal.shape[1]):
            normal[0, axis] /= apart
        qp.lengths[size], bound = apart, 1 / apart
    return bind(qp, size, bound)


@subkernel
def _gap(index: PointIndex, qp: DualQp, size: int) -> float:
    """How far apart the weights put a point of each hull. Leaves the convex weights in `qp.shares`."""
    gap, total = qp.outside, 0.0
    for row in range(size):
        qp.shares[row] = qp.weights[row] / qp.lengths[row]
        total += qp.shares[row] if qp.ends[row, 0] != RAY else 0.0
    if not total > 0:
        return np.inf
    clear(gap, ZERO)
    for row in range(size):
        qp.shares[row] /= total
        if qp.ends[row, 0] == RAY:
            gap[0, len(qp.basis) - 1] += qp.shares[row]
        else:
            add_scaled(gap, ZERO, qp.shares[row], index.points, qp.ends[row, 0])
            add_scaled(gap, ZERO, -qp.shares[row], index.points, qp.ends[row, 1])
    length: float = np.sqrt(dot(gap, ZERO, gap, ZERO))
    return length
