"""Rivals as *walls*: unit differences from one member of a set. A witness is a direction behind every wall.

At unit length a near twin's wall is as easy to handle as any other, so float32 will do to choose among them.
For a pair, the part along the pair's own difference is taken out first; see `cone`.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.point_index import PANEL, PointIndex
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import STRIDE, ZERO, add_scaled, aligned_zeros, dot, holds
from recaudit.core.kernels.simd import (
    as_floats,
    at_least,
    element,
    largest,
    load,
    lowest_bit,
    multiply_add,
    store,
)

RAY = -2
"""Stands for a rival in the wall that keeps the bias weight from going negative."""
TINY = 1e-300
NEEDED_LEADS = 1.05
ROUGH_ERROR = 5e-7
DIRECTION, TIE, SCRATCH = ZERO, ZERO + 1, ZERO + 2


class Walls(NamedTuple):
    rivals: Ints
    lengths: Floats
    """That each had before it was made unit length."""
    rows: Floats
    panels: Floats
    """The same walls as `rows`, laid out to be scored together."""
    scores: Floats
    rough: Floats
    """The direction, in float32."""
    wide: Floats
    """Padded rows: the `DIRECTION`, the unit difference of a pair that must `TIE` or zeros, and `SCRATCH`."""
    needs: Floats
    """How far behind each wall a unit direction must be for its lead to count. A near twin's asks most."""
    lead: float


def new_walls(index: PointIndex, proving_lead: float) -> Walls:
    axes, width = index.axes, index.points.shape[1]
    count = -(-min(2 * axes + 8 * PANEL, len(index.points) + 1) // PANEL) * PANEL
    shapes = (count, width), (count // PANEL, index.axes, PANEL), (count,), (count,), (1, width)
    rows, panels, scores, needs, rough = (aligned_zeros(shape, np.float32) for shape in shapes)
    wide = aligned_zeros((3, width))
    return Walls(
        np.zeros(count, np.int64), np.zeros(count), rows, panels, scores, rough, wide, needs, proving_lead
    )


@subkernel
def subtract(wide: Floats, row: int, points: Floats, first: int, second: int) -> None:
    width = wide.shape[1]
    for axis in range(0, width, STRIDE):
        ours, theirs = load(points, first * width + axis, STRIDE), load(points, second * width + axis, STRIDE)
        store(wide, row * width + axis, multiply_add(theirs, -1.0, ours))


@subkernel
def to_unit(wide: Floats, row: int) -> float:
    """Drops the row's part along the tie, and divides by its length. Returns the length."""
    width = wide.shape[1]
    # Little but rounding is left of the difference to a twin of the other member, so that takes two passes.
    for _ in range(2):
        along = dot(wide, row, wide, TIE) if row != TIE else 0.0
        add_scaled(wide, row, -along, wide, TIE)
        length: float = np.sqrt(dot(wide, row, wide, row))
        if length >= abs(along):
            break
    for at in range(row * width, (row + 1) * width, STRIDE):
        store(wide, at, multiply_add(load(wide, at, STRIDE), 1 / max(length, TINY), 0.0))
    return length


@subkernel
def make_wall(walls: Walls, index: PointIndex, anchor: int, rival: int) -> float:
    """Leaves it in the scratch row. Returns the length that it had."""
    wide = walls.wide
    subtract(wide, SCRATCH, index.points, anchor if rival == RAY else rival, anchor)
    if rival == RAY:
        wide[2, index.axes - 1] = -1.0
    return to_unit(wide, SCRATCH)


@subkernel
def put_wall(walls: Walls, place: int, index: PointIndex, anchor: int, rival: int) -> None:
    apart = make_wall(walls, index, anchor, rival)
    walls.needs[place] = min(NEEDED_LEADS * walls.lead / apart, 1.0) + ROUGH_ERROR
    walls.rivals[place], walls.lengths[place], walls.scores[place] = rival, apart, 0.0
    row, panel, lane = np.uint64(place), np.uint64(place // PANEL), np.uint64(place % PANEL)
    width = walls.rows.shape[1]
    for axis in range(0, width, STRIDE):
        store(walls.rows, place * width + axis, as_floats(load(walls.wide, SCRATCH * width + axis, STRIDE)))
    for axis in range(index.axes):
        walls.panels[panel, axis, lane] = walls.rows[row, axis]


@subkernel
def add_walls(walls: Walls, count: int, index: PointIndex, anchor: int, rivals: Ints, named: int) -> int:
    """Returns the new count. When all places are taken, walls that the direction is far behind make room."""
    before, spare, typical = count, 0, 0.0
    for place in range(before if count + named > len(walls.rivals) else 0):
        typical += walls.scores[place] / before
    for number in range(named):
        rival = rivals[number]
        if rival < 0 or holds(walls.rivals, count, rival):
            continue
        place = count
        if count < len(walls.rivals):
            count += 1
        else:
            while spare < before and (walls.scores[spare] > typical or walls.rivals[spare] == RAY):
                spare += 1
            if spare == before:
                break
            place, spare = spare, spare + 1
        put_wall(walls, place, index, anchor, rival)
    return count


@subkernel
def score_walls(walls: Walls, count: int, need: float) -> None:
    """How far past each the rough direction is, after the wall is moved in by `need` times its need."""
    panels, scores, axes = walls.panels, walls.scores, walls.panels.shape[1]
    for first in range(0, count, PANEL):
        sums = multiply_add(load(walls.needs, first, PANEL), need, 0.0)
        for axis in range(axes):
            column = load(panels, first * axes + axis * PANEL, PANEL)
            sums = multiply_add(column, element(walls.rough, axis), sums)
        store(scores, first, sums)


@subkernel
def top_wall(walls: Walls, count: int) -> tuple[int, float]:
    """The place of the wall with the highest score, and that score."""
    scores = walls.scores
    for place in range(count, -(-count // PANEL) * PANEL):
        scores[np.uint64(place)] = -np.inf
    worst, furthest = ZERO, -np.inf
    for first in range(0, count, PANEL):
        top = largest(load(scores, first, PANEL))
        if top > furthest:
            worst, furthest = first, top
    worst += lowest_bit(at_least(load(scores, worst, PANEL), furthest) | -(2**63))
    return worst, furthest


@subkernel
def roughen(walls: Walls) -> None:
    """Copies the direction to the rough one."""
    for axis in range(walls.rough.shape[1]):
        walls.rough[0, axis] = walls.wide[0, axis]


@subkernel
def take_direction(walls: Walls) -> None:
    """The reverse of `roughen`."""
    for axis in range(walls.rough.shape[1]):
        walls.wide[0, axis] = walls.rough[0, axis]
