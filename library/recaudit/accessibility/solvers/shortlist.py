"""The few rivals that the solver's steps look at, in float32 panels of their own."""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.leaders import Leaders
from recaudit.accessibility.solvers.point_index import PANEL, PointIndex
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ZERO, aligned_zeros, dot, holds, rough_error
from recaudit.core.kernels.simd import (
    at_least,
    element,
    largest,
    load,
    lowest_bit,
    multiply_add,
    store,
    zeros,
)

LANES = 32


class Shortlist(NamedTuple):
    rows: Ints
    panels: Floats
    scores: Floats
    direction: Floats


def new_shortlist(index: PointIndex, scans: int = 2) -> Shortlist:
    """Has room for a full corral's rivals and some scans' leaders."""
    axes = index.axes
    count = -(-min(axes + scans * PANEL, len(index.points)) // LANES)
    panels, scores, direction = (
        aligned_zeros(shape, np.float32) for shape in ((count, axes, LANES), (count * LANES,), (axes,))
    )
    return Shortlist(np.zeros(count * LANES, np.int64), panels, scores, direction)


@subkernel
def enlist(shortlist: Shortlist, slot: int, index: PointIndex, row: int) -> None:
    shortlist.rows[slot] = row
    panel, lane = np.uint64(slot // LANES), np.uint64(slot % LANES)
    for axis in range(shortlist.panels.shape[1]):
        shortlist.panels[panel, axis, lane] = element(index.points, row * index.points.shape[1] + axis)


@subkernel
def renew(
    shortlist: Shortlist, listed: int, index: PointIndex, direction: Floats, floor: float, leaders: Leaders
) -> int:
    """Adds the leaders, in place of rivals that have fallen under `floor`. Returns the new count."""
    before, slot, rows = listed, ZERO, shortlist.rows
    for lane in range(PANEL):
        leader = leaders.rows[lane]
        if leader < 0 or holds(rows, before, leader):
            continue
        while slot < before and dot(index.points, rows[slot], direction, ZERO) >= floor:
            slot += 1
        enlist(shortlist, slot % len(rows), index, leader)
        slot += 1
        listed = min(max(listed, slot), len(rows))
    return listed


@subkernel
def strongest(
    shortlist: Shortlist, listed: int, index: PointIndex, direction: Floats, length: float
) -> tuple[int, float]:
    """The listed rival with the highest float64 score, and that score."""
    panels, scores, axes = shortlist.panels, shortlist.scores, shortlist.panels.shape[1]
    for axis in range(axes):
        shortlist.direction[axis] = direction[0, axis] * (1 / length)
    for first in range(0, listed, LANES):
        rough = zeros(panels, LANES)
        for axis in range(axes):
            column = load(panels, first * axes + axis * LANES, LANES)
            rough = multiply_add(column, element(shortlist.direction, axis), rough)
        store(scores, first, rough)
    for slot in range(listed, -(-listed // LANES) * LANES):
        scores[np.uint64(slot)] = -np.inf
    bar = -np.inf
    for first in range(0, listed, LANES):
        bar = max(bar, largest(load(scores, first, LANES)))
    bar -= 2 * rough_error(axes, index.reach[0])
    rival, highest = shortlist.rows[0], -np.inf
    for first in range(0, listed, LANES):
        hits = at_least(load(scores, first, LANES), bar)
        while hits:
            row = element(shortlist.rows, first + lowest_bit(hits))
            hits &= hits - 1
            score = dot(index.points, row, direction, ZERO)
            if score > highest:
                rival, highest = row, score
    return rival, highest
