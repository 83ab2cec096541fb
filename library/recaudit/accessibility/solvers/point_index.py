"""Finds the rivals that score highest along a direction, without scoring them all in float64.

Points are scanned longest first, 64 at a time, until the rest are too short to matter. A scan is bound by
memory, so it reads them rounded to a byte an axis. Those that the rounding could lift to the top are scored
again in float64, so the highest score is that of float64 scoring.
"""

from typing import Any, NamedTuple

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, row_lengths
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ROUNDING, UNDERFLOW, ZERO, aligned_zeros, dot, holds, padded_rows
from recaudit.core.kernels.simd import (
    add_paired_products,
    as_floats,
    at_least,
    element,
    largest,
    load,
    lowest_bit,
    maximum,
    multiply_add,
    store,
    zeros,
)
from recaudit.core.work import split

PANEL = 64
PAIRED = 2 * PANEL
SHORT = 32767
LOWEST = -3e38


class PointIndex(NamedTuple):
    """All members and rivals, laid out for scanning. A *place* is a lane of a panel."""

    points: Floats
    axes: int
    panels: Ints
    """Panels × pairs of axes × lanes × 2."""
    units: Floats
    """What a place's bytes count in."""
    errors: Floats
    """The most that a place's rough score along a unit direction is off, or −∞ if it holds no rival."""
    order: Ints
    """The row of `points` in each place."""
    places: Ints
    """The place of each row."""
    reach: Floats
    """The greatest length in each panel."""
    worst_error: float


class Leaders(NamedTuple):
    """For each lane, the best rival that any panel had there. Together they stand in for the top few."""

    rows: Ints
    scores: Floats
    ceilings: Floats
    """For each place, what its score cannot pass."""
    rough_direction: Ints
    """At a length of `SHORT`."""
    sums: Ints
    """Empty. It gives the scan's sums their type."""


def index_points(points: Floats) -> PointIndex:
    (count, axes), lengths = points.shape, row_lengths(points)
    order, places = np.argsort(-lengths, kind="stable"), np.empty(count, np.int64)
    places[order] = np.arange(count)
    panels: Any = aligned_zeros((-(-count // PANEL), (axes + 1) // 2, PANEL, 2), np.int8)
    units, errors = (aligned_zeros((len(panels) * PANEL,), np.float32) for _ in range(2))
    errors[count:] = -np.inf
    for block in split(count, 16 * PANEL):
        rows = points[order[block]].astype(np.float64, copy=False)
        units[block] = np.maximum(np.abs(rows).max(axis=1) / 127, UNDERFLOW)
        rounded = np.rint(rows / units[block, None])
        # The direction is rounded too, by at most half a unit an axis.
        direction = np.abs(rounded).sum(axis=1) * units[block] / (2 * SHORT)
        summing = 16 * ROUNDING * lengths[order[block]] + UNDERFLOW
        errors[block] = row_lengths(rows - rounded * units[block, None]) + direction + summing
        packed = np.pad(rounded.astype(np.int8), ((0, -len(rows) % PANEL), (0, axes % 2)))
        packed = packed.reshape(-1, PANEL, panels.shape[1], 2).swapaxes(1, 2)
        panels[block.start // PANEL :][: len(packed)] = packed
    units /= SHORT
    reach = lengths[order[::PANEL]]
    return PointIndex(
        padded_rows(points), axes, panels, units, errors, order, places, reach, float(errors.max())
    )


def without(index: PointIndex, hidden: Bools) -> PointIndex:
    """The index in which the `hidden` rows are not rivals."""
    errors = index.errors.copy()
    errors[index.places[hidden]] = -np.inf
    return index._replace(errors=errors)


def new_leaders(index: PointIndex) -> Leaders:
    ceilings, direction = aligned_zeros(index.errors.shape, np.float32), np.zeros(index.axes + 1, np.int16)
    return Leaders(np.zeros(PANEL, np.int64), np.zeros(PANEL), ceilings, direction, np.zeros(0, np.int32))


@subkernel
def find_leaders(
    index: PointIndex, direction: Floats, members: Ints, floor: float, leaders: Leaders
) -> float:
    """Fills `leaders` with non-members that may score over `floor`, and −1 in the other lanes.

    Returns the highest score, or `floor` if none passes it. `direction` is one padded row.
    """
    length, ceilings = max(np.sqrt(dot(direction, ZERO, direction, ZERO)), 1e-300), leaders.ceilings
    for axis in range(index.axes):
        leaders.rough_direction[axis] = np.rint(direction[0, axis] * (SHORT / length))
    lowest = max(floor / length, LOWEST)
    end = _scan(index, leaders, lowest)
    for place in range(len(members)):
        ceilings[index.places[members[place]]] = -np.inf
    tops = multiply_add(zeros(ceilings, PANEL), 0.0, lowest)
    for first in range(0, end, PANEL):
        tops = maximum(tops, load(ceilings, first, PANEL))
    for lane in range(PANEL):
        leaders.rows[lane], leaders.scores[lane] = -1, floor
    highest, bar = floor, max(lowest, largest(tops) - 2 * index.worst_error)
    for first in range(0, end, PANEL):
        panel = load(ceilings, first, PANEL)
        contenders = at_least(panel, bar)
        hits = contenders | at_least(panel, tops)
        while hits:
            lane = lowest_bit(hits)
            hits &= hits - 1
            row, score = element(index.order, first + lane), element(ceilings, first + lane) * length
            if contenders >> lane & 1:
                score = dot(index.points, row, direction, ZERO)
                if score > highest:
                    highest, bar = score, max(bar, score / length)
            if score > leaders.scores[lane]:
                leaders.rows[lane], leaders.scores[lane] = row, score
    return highest


@subkernel
def _scan(index: PointIndex, leaders: Leaders, lowest: float) -> int:
    """Fills the ceilings until points are too short to score `lowest`. Returns the place where it ended."""
    panels, pairs, first = index.panels, index.panels.shape[1], ZERO
    for panel in range(len(panels)):
        if index.reach[panel] * (1 + 1e-9) < lowest:
            break
        sums = zeros(leaders.sums, PANEL)
        for pair in range(pairs):
            lanes = load(panels, (panel * pairs + pair) * PAIRED, PAIRED)
            sums = add_paired_products(sums, lanes, leaders.rough_direction, 2 * pair)
        units, errors = load(index.units, first, PANEL), load(index.errors, first, PANEL)
        store(leaders.ceilings, first, multiply_add(as_floats(sums), units, errors))
        first += PANEL
    return first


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
    while index.errors[place] < 0 or holds(members, len(members), index.order[place]):
        place += 1
    rival: int = index.order[place]
    return rival
