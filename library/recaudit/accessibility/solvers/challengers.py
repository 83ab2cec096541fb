"""Checks a direction against all rivals, and names some that are ahead of a set, or nearly.

The members' twins come first, then their neighbours if `guides` has any, and then the whole index. A check
ends at the neighbours if one of them is ahead, so usually only the one that passes reads the whole index.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.guides import BATCH, BATCHES, Guides
from recaudit.accessibility.solvers.point_index import (
    PANEL,
    PointIndex,
    Scan,
    aim_scan,
    has_twins,
    lane_tops,
    new_scan,
    scan_panels,
)
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ROUNDING, STRIDE, ZERO, add_scaled, aligned_zeros, dot
from recaudit.core.kernels.simd import (
    add_paired_products,
    as_floats,
    at_least,
    element,
    load,
    lowest_bit,
    prefetch,
    total,
    zeros,
)

NEAR_SCORE = 0.05
"""A rival within this share of the set's score is named, though it is not ahead."""
WIDE_SCORE, WIDE_PER_AXIS = 0.4, 3
"""The same in a wide check, and how many that names for each axis."""
NEAR_TWIN = 0.02
"""The same for a twin, as a share of its place's radius."""
SUMS = STRIDE // 2


class Challengers(NamedTuple):
    rows: Ints
    """Seats for twins, and then for each layer the best rival of each lane. An empty seat has −1."""
    scores: Floats
    guide_weights: Floats
    """Of the two members' guides in the first direction."""
    neighbours: Ints
    """The place that each ceiling is for, when the scan holds those of neighbours."""
    rest: Floats
    """One row of scratch space."""
    scan: Scan


def new_challengers(index: PointIndex) -> Challengers:
    layers = -(-WIDE_PER_AXIS * index.axes // PANEL)
    rows, neighbours = (np.zeros(count * PANEL, np.int64) for count in (1 + layers, BATCHES))
    rest = aligned_zeros((1, index.points.shape[1]))
    return Challengers(rows, np.zeros(len(rows)), np.zeros(2), neighbours, rest, new_scan(index))


@subkernel
def find_challengers(
    index: PointIndex,
    guides: Guides,
    direction: Floats,
    members: Ints,
    bar: float,
    wide: bool,
    found: Challengers,
) -> int:
    """How many seats to look at: none if all rivals score under `bar` in float64."""
    own, other, scan = index.places[members[0]], index.places[members[-1]], found.scan
    floor, ahead = bar - (WIDE_SCORE if wide else NEAR_SCORE) * abs(bar), False
    seats = len(found.rows) if wide else 2 * PANEL
    for seat in range(seats):
        found.rows[seat], found.scores[seat] = -1, floor
    for side in range(1 + (own != other)):
        ahead |= _seat(index, direction, members, other if side else own, PANEL + side, bar, found)
    length = aim_scan(index, scan, direction)  # Under 1 if a negative bias weight was cut off.
    floor, reaching = floor / length, (bar - ROUNDING * abs(bar)) / length
    nearby = (
        not wide and len(guides.slots) > 0 and min(guides.slots[members[0]], guides.slots[members[-1]]) >= 0
    )
    while True:
        if nearby:
            count, complete = _scan_neighbours(index, guides, direction, members, bar, found)
        else:
            count, complete = scan_panels(index, scan, min(floor, reaching)), True
        # First the top of each lane is scored. If none is ahead, so is every rival that might be.
        for layer in range(PANEL, seats + PANEL, PANEL):
            last = layer == seats
            if last and ahead:
                break
            wanted = lane_tops(scan, ZERO if last else count, reaching if last else floor)
            for number in range(count):
                first = element(scan.firsts, number)
                hits = at_least(load(scan.ceilings, first, PANEL), wanted)
                while hits:
                    lane = lowest_bit(hits)
                    hits &= hits - 1
                    place = element(found.neighbours, first + lane) if nearby else first + lane
                    seat, ceiling = min(layer, seats - PANEL) + lane, element(scan.ceilings, first + lane)
                    scan.ceilings[first + lane] = -np.inf
                    if (place == own) | (place == other):
                        continue
                    if has_twins(index, place) or (not ahead and ceiling >= reaching):
                        ahead |= _seat(index, direction, members, place, seat, bar, found)
                    elif not last:
                        row = found.rows[seat] = element(index.order, element(index.starts, place))
                        for axis in range(0, direction.shape[1], 8):
                            prefetch(index.points, row * direction.shape[1] + axis)
        if ahead or complete:
            return seats if ahead else ZERO
        nearby = False


@subkernel
def _scan_neighbours(
    index: PointIndex, guides: Guides, direction: Floats, members: Ints, bar: float, found: Challengers
) -> tuple[int, bool]:
    """Fills a panel of the scan for each batch. Returns their number, and whether no other rival matters."""
    scan, width = found.scan, direction.shape[1]
    for axis in range(width):
        found.rest[0, axis] = direction[0, axis]
    add_scaled(found.rest, ZERO, -found.guide_weights[0], guides.directions, members[0])
    add_scaled(found.rest, ZERO, -found.guide_weights[1], guides.directions, members[-1])
    beyond_mix = np.sqrt(dot(found.rest, ZERO, found.rest, ZERO)) * index.reach[0]
    for batch in range(BATCHES):
        cutoff, scan.firsts[batch] = beyond_mix, batch * PANEL
        for side in range(2):
            listed = guides.slots[members[-side]] * BATCHES + batch
            cutoff += found.guide_weights[side] * element(guides.cutoffs, listed)
            for number in range(BATCH):
                place, sums = element(guides.neighbours, listed * BATCH + number), zeros(scan.sums, SUMS)
                for axis in range(0, width, STRIDE):
                    rounded = load(guides.rows, place * width + axis, STRIDE)
                    sums = add_paired_products(sums, rounded, load(scan.direction, axis, STRIDE))
                at = np.uint64(batch * PANEL + side * BATCH + number)
                rough = total(as_floats(sums)) * element(index.units, place)
                found.neighbours[at], scan.ceilings[at] = place, rough + element(index.errors, place)
        if cutoff < bar:
            return batch + 1, True
    return BATCHES, False


@subkernel
def _seat(
    index: PointIndex, direction: Floats, members: Ints, place: int, seat: int, bar: float, found: Challengers
) -> bool:
    """Scores the place's rivals, seats the best, and says whether any is ahead."""
    radius, ahead = element(index.radii, place), False
    start, stop, width = element(index.starts, place), element(index.starts, place + 1), direction.shape[1]
    for at in range(start, stop):
        row = element(index.order, at)
        for axis in range(0, width if start < at < stop - 4 else 0, 8):
            prefetch(index.points, element(index.order, at + 4) * width + axis)
        if index.hidden[row] | (row == members[0]) | (row == members[-1]):
            continue
        score = dot(index.points, row, direction, ZERO)
        ahead |= score >= bar
        # Away from the bar, one twin stands for all.
        alone = abs(score - bar) > 2 * radius + 1e-12
        taken = seat if alone else at % PANEL
        if score >= found.scores[taken] and (alone or score >= bar - NEAR_TWIN * radius):
            found.rows[taken], found.scores[taken] = row, score
        if alone:
            break
    return ahead
