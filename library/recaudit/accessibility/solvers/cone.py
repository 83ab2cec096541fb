"""Verdicts for single items and for pairs: is any direction behind all the rivals' `walls`?

Each round adds walls for the direction's `challengers`, and moves it behind them by `steering`. When that is
slow, a `balance` of many walls often refutes the set. When it gives up, the exact steps of `dual_qp` find the
origin in the walls' hull, or a direction to go on from.

A pair is first sought among directions that score its items alike, where it acts as one item. If both have
near twins, its witnesses all lie in a thin slab round those, which a search from outside finds only slowly.
When there is none, the rivals' hull crosses the line through the pair. Between the two, that refutes the
pair. Beyond one of them, any direction that puts that one over the rivals puts the other higher still, so the
question is about that item alone.

A witness is checked by a scan, and a refutation by its weighted sum, both in float64. The rest stay stalled.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.balance import (
    BALANCED,
    BEHIND,
    Balance,
    cancel_sums,
    new_balance,
    seek_balance,
)
from recaudit.accessibility.solvers.challengers import Challengers, find_challengers, new_challengers
from recaudit.accessibility.solvers.dual_qp import DualQp, bind, new_dual_qp, release_all
from recaudit.accessibility.solvers.guides import Guides, plain_guides
from recaudit.accessibility.solvers.meeting import RivalMix, crossing, new_mix, record_crossing
from recaudit.accessibility.solvers.outcomes import (
    GOOD_LEAD,
    MEETING,
    MEETING_DISTANCE,
    SEPARATED,
    Nearest,
    record_direction,
)
from recaudit.accessibility.solvers.point_index import PointIndex, has_twins, lowest_member
from recaudit.accessibility.solvers.steering import Metric, new_metric, steer
from recaudit.accessibility.solvers.walls import (
    DIRECTION,
    NEEDED_LEADS,
    RAY,
    SCRATCH,
    TIE,
    TINY,
    Walls,
    add_walls,
    make_wall,
    new_walls,
    put_wall,
    roughen,
    score_walls,
    subtract,
    take_direction,
    to_unit,
    top_wall,
)
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import kernel, subkernel
from recaudit.core.kernels.panels import ZERO, add_scaled, clear, dot

PATIENCE = 0.6
STEPS_PER_AXIS = 16
SLOW_STEPS, SLOW_WALLS = 0.5, 1.3
"""For each axis. A set with so many of both is likely refuted, and is worth a balance."""
BALANCES, REFINEMENTS = 4, 4
ENCLOSED = 1e-11


class Workspace(NamedTuple):
    """For one thread. Nothing in it carries over from one set to the next."""

    walls: Walls
    metric: Metric
    qp: DualQp
    challengers: Challengers
    balance: Balance
    mix: RivalMix
    guides: Guides


def new_workspace(index: PointIndex, proving_lead: float, guides: Guides | None = None) -> Workspace:
    walls = new_walls(index, proving_lead)
    parts = walls, new_metric(index), new_dual_qp(index), new_challengers(index)
    return Workspace(
        *parts, new_balance(walls, index.axes), new_mix(index, walls), guides or plain_guides(index)
    )


def settle_cones(index: PointIndex, has_ray: bool, sets: Ints, space: Workspace, found: Nearest) -> None:
    _settle_all(index, has_ray, sets, *space, found)


@kernel
def _settle_all(
    index: PointIndex,
    has_ray: bool,
    sets: Ints,
    walls: Walls,
    metric: Metric,
    qp: DualQp,
    challengers: Challengers,
    balance: Balance,
    mix: RivalMix,
    guides: Guides,
    found: Nearest,
) -> None:
    wide, most_steps = walls.wide, STEPS_PER_AXIS * index.axes
    # A balance has too many blockers to be of use as an explanation.
    may_balance = len(balance.inverse) > 0 and not found.blockers.shape[1]
    for number in range(len(sets)):
        members, count, size, steered, stuck, patience = sets[number], ZERO, ZERO, ZERO, 0, PATIENCE
        anchor, other, balancing = members[0], members[-1], bool(ZERO)
        # Twins bring many walls even to a set that has a witness.
        twins = has_twins(index, index.places[anchor]) | has_twins(index, index.places[other])
        balances = BALANCES if may_balance and not twins else 0
        span = _aim(index, guides.directions, anchor, other, wide, challengers.guide_weights)
        if has_ray:
            put_wall(walls, count, index, anchor, ZERO + RAY)
            count += 1
        for _ in range(40 + index.axes):
            to_unit(wide, DIRECTION)
            if has_ray:
                wide[0, index.axes - 1] = max(wide[0, index.axes - 1], 0.0)
            bar = lowest_member(index, members, wide)[1] - walls.lead
            if not np.isfinite(bar):
                break
            named = find_challengers(index, guides, wide, members, bar, balancing, challengers)
            if not named:
                found.outcomes[number] = SEPARATED
                record_direction(found, number, wide)
                break
            count = add_walls(walls, count, index, anchor, challengers.rows, named)
            if balancing:
                roughen(walls)
                outcome = seek_balance(walls, count, balance)
                balances = balances - 1 if outcome == BEHIND else 0
                balancing = balances > 0
                if outcome == BEHIND:
                    take_direction(walls)
                    continue
                for attempt in range(REFINEMENTS if outcome == BALANCED else 0):
                    if not _refine(walls, count, balance, mix, attempt):
                        break
                    along, gap = crossing(index, anchor, span, wide, mix, count)
                    if gap <= MEETING_DISTANCE:
                        record_crossing(
                            found, number, members, anchor, along / span if span else 0.0, mix, count
                        )
                        break
                if found.outcomes[number] == MEETING:
                    break
            brief = balances > 0 and count >= SLOW_WALLS * index.axes
            limit = int(SLOW_STEPS * index.axes) if brief else most_steps
            steered, behind = steer(walls, count, metric, steered, limit, patience)
            balancing = balances > 0 and not behind
            if behind or balancing:
                continue
            patience *= 2
            size, steps, enclosed = _descend(
                walls, count, index, anchor, qp, size, 0.99 if stuck else GOOD_LEAD
            )
            stuck += not steps
            if stuck > 1:
                break
            if not enclosed:
                clear(wide, DIRECTION)
                add_scaled(wide, DIRECTION, 1.0, qp.direction, ZERO)
                continue
            for row in range(size):
                mix.rivals[row], mix.shares[row] = qp.ends[row, 1], qp.weights[row] / qp.lengths[row]
            along, gap = crossing(index, anchor, span, wide, mix, size)
            if gap <= MEETING_DISTANCE:
                record_crossing(found, number, members, anchor, along / span if span else 0.0, mix, size)
            if gap <= MEETING_DISTANCE or not span or 0 <= along <= span:
                break
            anchor, span, size, stuck, steered = anchor if along < 0 else other, 0.0, ZERO, 0, ZERO
            clear(wide, TIE)
            for place in range(count):
                put_wall(walls, place, index, anchor, walls.rivals[place])


@subkernel
def _aim(index: PointIndex, guides: Floats, anchor: int, other: int, wide: Floats, weights: Floats) -> float:
    """Sets the tie, and mixes the members' guides so that they score alike. Returns the tie's length."""
    subtract(wide, TIE, index.points, other, anchor)
    span = to_unit(wide, TIE)
    clear(wide, DIRECTION)
    for side, member, partner in ((ZERO, anchor, other), (ZERO + 1, other, anchor)):
        weights[side] = abs(dot(guides, partner, wide, TIE)) + 1e-30
        add_scaled(wide, DIRECTION, weights[side], guides, member)
    length = max(np.sqrt(dot(wide, DIRECTION, wide, DIRECTION)), 1e-200)
    weights[0], weights[1] = weights[0] / length, weights[1] / length
    return span


@subkernel
def _descend(
    walls: Walls, count: int, index: PointIndex, anchor: int, qp: DualQp, size: int, share: float
) -> tuple[int, int, bool]:
    """Steps toward the shortest direction that is 1 behind every wall, until it is `share` behind.

    Returns how many walls bind, the steps taken, and whether the weighted walls enclose the origin instead.
    """
    direction, steps = qp.direction, 0
    if not size:
        release_all(qp)
    while steps < 10 * len(qp.ends):
        length = np.sqrt(dot(direction, ZERO, direction, ZERO))
        if not length * ENCLOSED < 1:
            return size, steps, True
        for axis in range(direction.shape[1]):
            walls.rough[0, axis] = direction[0, axis] * (1 / length) if size else walls.wide[0, axis]
        score_walls(walls, count, 1.0)
        worst = top_wall(walls, count)[0]
        rival = walls.rivals[worst]
        apart = make_wall(walls, index, anchor, rival)
        if apart <= MEETING_DISTANCE / 2:  # It is on the line already, so it alone settles the matter.
            qp.ends[0, 1], qp.lengths[0], qp.weights[0] = rival, 1.0, 1.0
            return 1, 1, True
        need = NEEDED_LEADS * walls.lead * length / apart
        if dot(walls.wide, SCRATCH, direction, ZERO) <= -share - need:
            break
        clear(qp.normal, ZERO)
        add_scaled(qp.normal, ZERO, -1.0, walls.wide, SCRATCH)
        qp.ends[size, 1], qp.lengths[size] = rival, apart
        size, feasible = bind(qp, size, 1 + 1.1 * need)
        steps += 1
        if not feasible:
            return size, steps, True
    return size, steps, False


@subkernel
def _refine(walls: Walls, count: int, balance: Balance, mix: RivalMix, attempt: int) -> int:
    """Takes the balanced weights into the mix, or corrects them for its gap. Returns 0 if one is negative."""
    if attempt:
        add_scaled(mix.gap, ZERO, -dot(mix.gap, ZERO, walls.wide, TIE), walls.wide, TIE)
        for axis in range(mix.gap.shape[1]):
            balance.sums[0, axis] = mix.gap[0, axis]
        cancel_sums(walls, count, balance)
    for place in range(count):
        weight = balance.ease[place] ** 2 * walls.scores[place] if attempt else balance.found[place]
        mix.shares[place] = (mix.shares[place] if attempt else 0.0) + weight / max(walls.lengths[place], TINY)
        mix.rivals[place] = walls.rivals[place]
        if not mix.shares[place] >= 0:
            return ZERO
    return count
