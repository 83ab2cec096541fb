"""Finds the rivals that score highest along a direction, without scoring them all in float64.

Points are scanned longest first, 64 at a time in float32, until the rest are too short to matter. Those that
rounding could lift over the bar are scored again in float64, so the result is that of float64 scoring.
"""

from typing import NamedTuple

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, row_lengths
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ZERO, aligned_zeros, as_panels, dot, holds, padded_rows, rough_error
from recaudit.core.kernels.simd import at_least, element, load, lowest_bit, multiply_add, zeros

PANEL = 64


class PointIndex(NamedTuple):
    """All members and rivals, laid out for scanning."""

    points: Floats
    panels: Floats
    order: Ints
    """The row of `points` in each lane of the panels."""
    reach: Floats
    """The greatest length in each panel."""
    hidden: Bools
    """Rows that are not rivals."""


class Leaders(NamedTuple):
    """For each lane, the best rival that any panel had there. Together they stand in for the top few."""

    rows: Ints
    scores: Floats
    bars: Floats
    rough_direction: Floats


def index_points(points: Floats) -> PointIndex:
    lengths = row_lengths(points)
    order = np.argsort(-lengths, kind="stable")
    panels, hidden = as_panels(points, order, PANEL), np.zeros(len(points), bool)
    return PointIndex(padded_rows(points), panels, order, lengths[order[::PANEL]], hidden)


def new_leaders(index: PointIndex) -> Leaders:
    bars, direction = aligned_zeros((PANEL,), np.float32), np.zeros(index.panels.shape[1], np.float32)
    return Leaders(np.zeros(PANEL, np.int64), np.zeros(PANEL), bars, direction)


@subkernel
def find_leaders(
    index: PointIndex, direction: Floats, members: Ints, floor: float, enough: float, leaders: Leaders
) -> float:
    """Fills `leaders` with non-members that score over `floor`, and −1 in the other lanes.

    Returns the highest score, or `floor` if none passes it. Stops early at a score of `enough`.
    `direction` is one padded row.
    """
    axes = index.panels.shape[1]
    length = max(np.sqrt(dot(direction, ZERO, direction, ZERO)), 1e-300)
    slack = rough_error(axes, index.reach[0])
    for axis in range(axes):
        leaders.rough_direction[axis] = direction[0, axis] / length
    for lane in range(PANEL):
        leaders.rows[lane], leaders.scores[lane], leaders.bars[lane] = -1, floor, floor / length - slack
    highest = floor
    for panel in range(len(index.panels)):
        if (index.reach[panel] + slack) * length < floor or highest >= enough:
            break
        rough = zeros(index.panels, PANEL)
        for axis in range(axes):
            column = load(index.panels, (panel * axes + axis) * PANEL, PANEL)
            rough = multiply_add(column, element(leaders.rough_direction, axis), rough)
        hits = at_least(rough, load(leaders.bars, 0, PANEL))
        while hits:
            lane = lowest_bit(hits)
            hits &= hits - 1
            row = index.order[panel * PANEL + lane]
            if index.hidden[row]:
                continue
            score = dot(index.points, row, direction, ZERO)
            if score > leaders.scores[lane] and not holds(members, len(members), row):
                leaders.rows[lane], leaders.scores[lane] = row, score
                leaders.bars[lane] = score / length - slack
                highest = max(highest, score)
    return highest


@subkernel
def lowest_member(index: PointIndex, members: Ints, point: Floats) -> tuple[int, float]:
    member, lowest = members[0], np.inf
    for place in range(len(members)):
        score = dot(index.points, members[place], point, ZERO)
        if score < lowest:
            member, lowest = members[place], score
    return member, lowest


@subkernel
def any_rival(index: PointIndex, members: Ints) -> int:
    place = 0
    while index.hidden[index.order[place]] or holds(members, len(members), index.order[place]):
        place += 1
    rival: int = index.order[place]
    return rival
