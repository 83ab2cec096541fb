"""Finds the rivals that score highest along a direction.

Those that the index's rounding could lift to the top are scored again in float64, so the highest score is
that of float64 scoring.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.point_index import (
    LOWEST,
    PANEL,
    PointIndex,
    Scan,
    aim_scan,
    is_rival,
    lane_tops,
    new_scan,
    scan_panels,
)
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ZERO, dot
from recaudit.core.kernels.simd import (
    at_least,
    element,
    largest,
    load,
    lowest_bit,
)


class Leaders(NamedTuple):
    """For each lane, the best rival that any panel had there. Together they stand in for the top few."""

    rows: Ints
    scores: Floats
    scan: Scan


def new_leaders(index: PointIndex) -> Leaders:
    return Leaders(np.zeros(PANEL, np.int64), np.zeros(PANEL), new_scan(index))


@subkernel
def find_leaders(
    index: PointIndex, direction: Floats, members: Ints, floor: float, leaders: Leaders
) -> float:
    """Fills `leaders` with non-members that may score over `floor`, and −1 in the other lanes.

    Returns the highest score, or `floor` if none passes it. `direction` is one padded row.
    """
    length, ceilings = aim_scan(index, leaders.scan, direction), leaders.scan.ceilings
    count = scan_panels(index, leaders.scan, floor / length)
    # A member's ceiling must not raise the bar, but its twins are rivals.
    for member in range(len(members)):
        ceilings[index.places[members[member]]] = -np.inf
    tops = lane_tops(leaders.scan, count, floor / length)
    for member in range(len(members)):
        ceilings[index.places[members[member]]] = np.inf
    for lane in range(PANEL):
        leaders.rows[lane], leaders.scores[lane] = -1, floor
    highest, bar = floor, max(floor / length, LOWEST, largest(tops) - 2 * index.worst_error)
    for number in range(count):
        first = element(leaders.scan.firsts, number)
        panel = load(ceilings, first, PANEL)
        contenders = at_least(panel, bar)
        hits = contenders | at_least(panel, tops)
        while hits:
            lane = lowest_bit(hits)
            hits &= hits - 1
            exact, place = contenders >> lane & 1, first + lane
            for at in range(element(index.starts, place), element(index.starts, place + 1)):
                row, score = element(index.order, at), element(ceilings, place) * length
                if not is_rival(index, members, row):
                    continue
                if exact:
                    score = dot(index.points, row, direction, ZERO)
                    if score > highest:
                        highest, bar = score, max(bar, score / length)
                if score > leaders.scores[lane]:
                    leaders.rows[lane], leaders.scores[lane] = row, score
                if not exact:
                    break
                lane = (lane + 1) % PANEL
    return highest
