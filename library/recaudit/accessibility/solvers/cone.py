"""Verdicts for single items and for pairs: is any direction behind all the rivals' `walls`?

Each round scans all rivals, adds walls for the leaders, and moves the direction behind them by `steering`.
When that gives up, Wolfe's steps find the origin in the walls' hull, or a direction to go on from.

A pair is first sought among directions that score its items alike, where it acts as one item. If both have
near twins, its witnesses all lie in a thin slab round those, which a search from outside finds only slowly.
When there is none, the rivals' hull crosses the line through the pair. Between the two, that refutes the
pair. Beyond one of them, any direction that puts that one over the rivals puts the other higher still, so the
question is about that item alone.

A witness is checked by a scan, and a refutation by its weighted sum, both in float64. The rest stay stalled.
"""

import numpy as np

from recaudit.accessibility.solvers.corral import Corral, admit, lifted, new_corral, refresh
from recaudit.accessibility.solvers.outcomes import (
    GOOD_LEAD,
    MEETING,
    MEETING_DISTANCE,
    SEPARATED,
    Nearest,
    record_direction,
)
from recaudit.accessibility.solvers.point_index import (
    Leaders,
    PointIndex,
    find_leaders,
    lowest_member,
    new_leaders,
)
from recaudit.accessibility.solvers.steering import Metric, new_metric, steer
from recaudit.accessibility.solvers.walls import (
    DIRECTION,
    RAY,
    SCRATCH,
    TIE,
    Walls,
    add_walls,
    furthest_wall,
    make_wall,
    new_walls,
    put_wall,
    subtract,
    to_unit,
)
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import kernel, subkernel
from recaudit.core.kernels.panels import ZERO, add_scaled, clear, dot

PATIENCE = 0.25
NEAR_SCORE = 0.05
"""A rival within this share of the set's score gets a wall, though it is not ahead."""
ENCLOSED = 1e-9


def settle_cones(
    index: PointIndex,
    has_ray: bool,
    sets: Ints,
    proving_lead: float,
    found: Nearest,
    guides: Floats | None = None,
) -> None:
    """`guides` has a padded row for each point: a direction that favours it."""
    space = new_walls(index, proving_lead), new_metric(index), new_corral(index), new_leaders(index)
    _settle_all(index, has_ray, sets, index.points if guides is None else guides, *space, found)


@kernel
def _settle_all(
    index: PointIndex,
    has_ray: bool,
    sets: Ints,
    guides: Floats,
    walls: Walls,
    metric: Metric,
    corral: Corral,
    leaders: Leaders,
    found: Nearest,
) -> None:
    wide = walls.wide
    for number in range(len(sets)):
        members, count, size, steered, stuck, patience = sets[number], ZERO, ZERO, ZERO, 0, PATIENCE
        anchor, other = members[0], members[-1]
        span = _aim(index, guides, anchor, other, wide)
        if has_ray:
            put_wall(walls, count, index, anchor, ZERO + RAY)
            count += 1
        for _ in range(40 + index.axes):
            to_unit(wide, DIRECTION)
            if has_ray:
                wide[0, index.axes - 1] = max(wide[0, index.axes - 1], 0.0)
            lowest = lowest_member(index, members, wide)[1]
            highest = find_leaders(
                index, wide, members, lowest - NEAR_SCORE * abs(lowest) - 2 * walls.lead, leaders
            )
            if lowest - highest > walls.lead:
                found.outcomes[number] = SEPARATED
                record_direction(found, number, wide)
                break
            count = add_walls(walls, count, index, anchor, leaders)
            steered, behind = steer(walls, count, metric, steered, patience)
            if behind:
                continue
            patience *= 2
            size, steps = _descend(walls, count, index, anchor, corral, size, 0.99 if stuck else GOOD_LEAD)
            stuck += not steps
            if not size or stuck > 1:
                break
            if dot(corral.point, ZERO, corral.point, ZERO) >= ENCLOSED * ENCLOSED:
                clear(wide, DIRECTION)
                add_scaled(wide, DIRECTION, 1.0, corral.point, ZERO)
                continue
            along, gap = _crossing(index, anchor, span, wide, corral, size)
            if gap <= MEETING_DISTANCE:
                _record_meeting(found, number, members, anchor, along / span if span else 0.0, corral, size)
            if gap <= MEETING_DISTANCE or not span:
                break
            anchor, span, size, stuck, steered = anchor if along < 0 else other, 0.0, ZERO, 0, ZERO
            clear(wide, TIE)
            for place in range(count):
                put_wall(walls, place, index, anchor, walls.rivals[place])


@subkernel
def _aim(index: PointIndex, guides: Floats, anchor: int, other: int, wide: Floats) -> float:
    """Sets the tie, and mixes the members' guides so that they score alike. Returns the tie's length."""
    subtract(wide, TIE, index.points, other, anchor)
    span = to_unit(wide, TIE)
    clear(wide, DIRECTION)
    for member, partner in ((anchor, other), (other, anchor)):
        add_scaled(wide, DIRECTION, abs(dot(guides, partner, wide, TIE)) + 1e-30, guides, member)
    return span


@subkernel
def _descend(
    walls: Walls, count: int, index: PointIndex, anchor: int, corral: Corral, size: int, share: float
) -> tuple[int, int]:
    """Wolfe's steps toward the origin in the walls' hull. Returns the size, or 0, and the steps taken."""
    point, steps, shortest = corral.point, 0, np.inf
    if not size:
        clear(point, ZERO)
    while steps < 10 * len(corral.ends):
        length = np.sqrt(dot(point, ZERO, point, ZERO))
        if size and length < ENCLOSED:
            break
        if size:
            if not length < shortest:  # Rounding has taken over.
                return 0, steps
            shortest = length
        for axis in range(point.shape[1]):
            walls.rough[0, axis] = point[0, axis] * (1 / length) if size else walls.wide[0, axis]
        worst, furthest = furthest_wall(walls, count, 0.0)
        if size and furthest <= -share * length / lifted(corral, corral.trial, size):
            break
        if size + 1 >= len(corral.ends):
            return 0, steps
        rival = walls.rivals[worst]
        apart = make_wall(walls, index, anchor, rival)
        if apart <= MEETING_DISTANCE / 2:  # It is on the line already, so it alone settles the matter.
            corral.ends[0, 0], corral.ends[0, 1], corral.weights[0], corral.scales[0] = (
                anchor,
                rival,
                1.0,
                1.0,
            )
            clear(point, ZERO)
            return 1, 1
        clear(corral.columns, size)
        add_scaled(corral.columns, size, -1.0, walls.wide, SCRATCH)
        size = admit(corral, size, anchor, rival, 1 / apart)
        steps += 1
        if not size:
            return 0, steps
    refresh(corral, size)
    return size, steps


@subkernel
def _crossing(
    index: PointIndex, anchor: int, span: float, wide: Floats, corral: Corral, size: int
) -> tuple[float, float]:
    """Where along the tie the weights put a point of the rivals' hull, and how far that is from the set."""
    total = 0.0
    for row in range(size):
        corral.shares[row] = corral.weights[row] * corral.scales[row]
        total += corral.shares[row] if corral.ends[row, 1] != RAY else 0.0
    gap = corral.point
    clear(gap, ZERO)
    for row in range(size):
        corral.shares[row] /= total
        if corral.ends[row, 1] == RAY:
            gap[0, index.axes - 1] -= corral.shares[row]
        else:
            subtract(wide, SCRATCH, index.points, corral.ends[row, 1], anchor)
            add_scaled(gap, ZERO, corral.shares[row], wide, SCRATCH)
    along = dot(gap, ZERO, wide, TIE)
    add_scaled(gap, ZERO, -min(max(along, 0.0), span), wide, TIE)
    return along, np.sqrt(dot(gap, ZERO, gap, ZERO))


@subkernel
def _record_meeting(
    found: Nearest, number: int, members: Ints, anchor: int, other_weight: float, corral: Corral, size: int
) -> None:
    found.outcomes[number], heaviest, blamed = MEETING, 0.0, -1
    for row in range(size):
        rival, share = corral.ends[row, 1], corral.shares[row]
        if rival != RAY and share > heaviest:
            blamed, heaviest = rival, share
        if row < found.blockers.shape[1] and rival != RAY and share > 0:
            found.blockers[number, row] = rival
    for place in range(len(members)):
        if (1 - other_weight if members[place] == anchor else other_weight) > 1e-9:
            found.blame[number, place] = blamed
