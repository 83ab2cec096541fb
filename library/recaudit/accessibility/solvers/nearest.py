"""The shortest vector from the hull of the rivals to the hull of a set, by Wolfe's method.

That vector is the point nearest the origin in the hull of all member − rival differences. A step admits to
the corral the difference that the current point scores lowest. Steps look only at a shortlist of rivals;
when it has nothing more to give, one scan of the whole index either confirms the answer or renews the list.
When only a verdict is wanted, for one item or two, `cone` does the work instead.
Sets on which the steps stall go on to `narrow`.

Every answer is checked apart from the steps that led to it. Non-negative weights give a point of the hull,
whose length bounds the distance from above. The members' lead along that point bounds it from below.
"""

import numpy as np

from recaudit.accessibility.solvers.cone import Workspace, new_workspace, settle_cones
from recaudit.accessibility.solvers.corral import RAY, Corral, admit, lifted, new_corral, refresh
from recaudit.accessibility.solvers.leaders import Leaders, find_leaders, new_leaders
from recaudit.accessibility.solvers.narrow import settle_stalled
from recaudit.accessibility.solvers.outcomes import (
    GOOD_LEAD,
    MARGIN_ERROR,
    MEETING,
    MEETING_DISTANCE,
    SEPARATED,
    STALLED,
    Nearest,
    new_nearest,
    record_direction,
    record_meeting,
)
from recaudit.accessibility.solvers.point_index import PointIndex, any_rival, lowest_member
from recaudit.accessibility.solvers.shortlist import Shortlist, enlist, new_shortlist, renew, strongest
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import kernel, subkernel
from recaudit.core.kernels.panels import STRIDE, ZERO, add_scaled, clear, dot
from recaudit.core.kernels.simd import load, multiply_add, total, zeros

RAY_TOLERANCE = 1e-9


def nearest_points(
    index: PointIndex,
    has_ray: bool,
    sets: Ints,
    proving_lead: float | None,
    explain: bool = False,
    space: Workspace | None = None,
) -> Nearest:
    """Solves each set of rows of the index against all other rows.

    The search ends at a unit direction along which the set leads by `proving_lead`; if that is None, at
    the distance itself. A set with no rival counts as stalled. `explain` asks for blockers and directions.
    `space` is for `settle_cones`, and made for the same lead.
    """
    found = new_nearest(index, sets, explain)
    sets, lead = np.array(sets, np.int64, order="C"), np.inf if proving_lead is None else float(proving_lead)
    if sets.shape[1] >= len(index.points):
        return found
    if lead < np.inf and sets.shape[1] <= 2:
        settle_cones(index, has_ray, sets, space or new_workspace(index, lead), found)
    else:
        _solve_all(
            index, has_ray, sets, lead, new_corral(index), new_leaders(index), new_shortlist(index), found
        )
    settle_stalled(index, has_ray, sets, lead, found)
    return found


@kernel
def _solve_all(
    index: PointIndex,
    has_ray: bool,
    sets: Ints,
    proving_lead: float,
    corral: Corral,
    leaders: Leaders,
    shortlist: Shortlist,
    found: Nearest,
) -> None:
    point, last_axis = corral.point, index.axes - 1
    optimal = proving_lead == np.inf
    for number in range(len(sets)):
        members, size, listed, outcome = sets[number], ZERO, ZERO, STALLED
        _aim_at(index, members, point)
        distance = progress = np.inf
        for _ in range(100 + 4 * last_axis):
            if has_ray:
                point[0, last_axis] = max(point[0, last_axis], 0.0)
            length = np.sqrt(dot(point, ZERO, point, ZERO))
            lowest = lowest_member(index, members, point)[1]
            if size:
                lift, weight = lifted(corral, corral.weights, size), 0.0
                if not length / lift < progress:
                    break
                for row in range(size):
                    weight += corral.weights[row] * corral.scales[row]
                progress, distance = length / lift, length / weight
                if distance <= MEETING_DISTANCE:
                    outcome = MEETING
                    for row in range(size):
                        corral.shares[row] = corral.weights[row] * corral.scales[row] / weight
                    record_meeting(found, number, members, corral.ends, corral.shares, size)
                    break
                # The lead that the corral's own differences have, if they are of the usual length.
                floor = lowest - progress * length * (1.0 if optimal else np.sqrt(last_axis + 1))
            else:
                floor = lowest - (1.0 if optimal else 0.25) * abs(lowest)
            highest = find_leaders(index, point, members, floor, leaders)
            lead = (lowest - highest) / length
            if lead > proving_lead or (optimal and distance - max(lead, 0.0) <= MARGIN_ERROR):
                outcome = SEPARATED
                record_direction(found, number, point)
                break
            listed = renew(shortlist, listed, index, point, floor, leaders)
            if not listed:
                enlist(shortlist, ZERO, index, any_rival(index, members))
                listed += 1
            share = 0.99 if size and lead > 0 else GOOD_LEAD
            size = _descend(index, has_ray, members, shortlist, listed, optimal, share, corral, size)
            if not size:
                break
            refresh(corral, size)
        found.outcomes[number], found.distances[number] = outcome, distance


@subkernel
def _aim_at(index: PointIndex, members: Ints, point: Floats) -> None:
    """A first direction, along which members that are at right angles score alike."""
    clear(point, ZERO)
    for place in range(len(members)):
        squared = dot(index.points, members[place], index.points, members[place])
        add_scaled(point, ZERO, 1 / (squared + 1e-30), index.points, members[place])


@subkernel
def _apart(index: PointIndex, member: int, rival: int) -> float:
    points, width = index.points, index.points.shape[1]
    squares = zeros(points, STRIDE)
    for axis in range(0, width, STRIDE):
        ours, theirs = load(points, member * width + axis, STRIDE), load(points, rival * width + axis, STRIDE)
        difference = multiply_add(theirs, -1.0, ours)
        squares = multiply_add(difference, difference, squares)
    length: float = np.sqrt(total(squares))
    return length


@subkernel
def _descend(
    index: PointIndex,
    has_ray: bool,
    members: Ints,
    shortlist: Shortlist,
    listed: int,
    optimal: bool,
    share: float,
    corral: Corral,
    size: int,
) -> int:
    """Takes Wolfe's steps against the shortlist. Returns the corral's size, or 0 on failure."""
    point, last_axis = corral.point, index.axes - 1
    for step in range(10 * len(corral.ends)):
        member, lowest = lowest_member(index, members, point)
        length = max(np.sqrt(dot(point, ZERO, point, ZERO)), 1e-300)
        rival, highest = strongest(shortlist, listed, index, point, length)
        apart = 1.0 if optimal else _apart(index, member, rival)
        scale, twins = 1 / max(apart, 1e-30), apart <= MEETING_DISTANCE
        if twins:  # Their difference alone settles it.
            size = ZERO
        if size:
            reach = length / lifted(corral, corral.trial, size)
            wanted = reach - MARGIN_ERROR / 2 if optimal else share * reach
            if step and reach < (MARGIN_ERROR / 2 if optimal else 1e-8):
                break
            if has_ray and point[0, last_axis] < -RAY_TOLERANCE * length:
                member = rival = RAY
            elif (lowest - highest) * scale >= wanted * length:
                break
        else:
            clear(point, ZERO)
        if size + 1 >= len(corral.ends):
            return 0
        clear(corral.columns, size)
        if member == RAY:
            corral.columns[size, last_axis] = 1.0
        else:
            add_scaled(corral.columns, size, 1.0, index.points, member)
            add_scaled(corral.columns, size, -1.0, index.points, rival)
            for axis in range(point.shape[1]):
                corral.columns[size, axis] *= scale
        size = admit(corral, size, member, rival, scale)
        if twins or not size:
            break
    return size
