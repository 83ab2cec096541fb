"""Moves a direction behind a few `walls`, in a metric that learns the shape of their cone (Shor's dilation).

A step takes the direction u just behind the wall w that it is furthest past, along p = B·w. Then B, at first
the identity, loses most of its width along w: B −= `SHRINK`·p·pᵀ / (w·p). Later steps therefore slide along
the walls met so far instead of bouncing between them, and a cone a thousand times thinner costs only a few
times the steps. A step is O((walls + d) × d) in float32. It only proposes: a scan decides.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.point_index import PANEL, PointIndex
from recaudit.accessibility.solvers.walls import Walls, roughen, score_walls, take_direction, top_wall
from recaudit.core.arrays import Floats
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ZERO, add_scaled, aligned_zeros, clear, dot
from recaudit.core.kernels.simd import element, load, multiply_add, store, zeros

SHRINK, CLEARANCE = 0.93, 0.01
"""The second is how far behind its wall a step ends, in the metric's widths."""
CROWDED_SHRINK, CROWDED_CLEARANCE, CROWDED_WALLS_PER_AXIS = 0.75, 0.025, 2
"""Among so many walls more are yet to come, and a metric that has shrunk too soon is blind to them."""
PICKS, STALE = 8, 0.7
"""The walls are scored once for so many picks. One that has since fallen under this share is skipped."""
AXES_PER_PLAIN_STEP = 8
"""The first steps leave B alone. They settle most sets, and need no pass over it."""


class Metric(NamedTuple):
    panels: Floats
    """B, as panels × axes × lanes."""
    step: Floats
    """Two rows: p, and the q of a shrinking B −= q·qᵀ that is yet to be applied."""


def new_metric(index: PointIndex) -> Metric:
    count = -(-index.axes // PANEL)
    shapes = (count, index.axes, PANEL), (2, count * PANEL)
    return Metric(*(aligned_zeros(shape, np.float32) for shape in shapes))


@subkernel
def steer(
    walls: Walls, count: int, metric: Metric, taken: int, limit: int, patience: float
) -> tuple[int, bool]:
    """Goes on from `taken` steps to `limit`. Returns their number, and whether it moved behind all walls.

    It gives up at a wall that is more than `patience` widths away: walls that leave no cone squeeze the
    metric without bringing the direction nearer.
    """
    rough, step, axes = walls.rough, metric.step, metric.panels.shape[1]
    plain = axes // AXES_PER_PLAIN_STEP
    crowded = count >= CROWDED_WALLS_PER_AXIS * axes
    shrink, clearance = (CROWDED_SHRINK, CROWDED_CLEARANCE) if crowded else (SHRINK, CLEARANCE)
    roughen(walls)
    number, behind, picks = taken, False, 0
    while number < limit:
        if not picks:
            score_walls(walls, count, 1.0)
        wall, scored = top_wall(walls, count)
        if scored < 0 and not picks:
            behind = number > taken
            break
        past = dot(walls.rows, wall, rough, ZERO) + walls.needs[wall] if picks else scored
        walls.scores[wall], picks = -1e-3, (picks + 1) % PICKS if scored > 0 else 0
        if scored < 0 or past < STALE * scored:
            continue
        number += 1
        if number <= plain:
            add_scaled(rough, ZERO, -past - CLEARANCE, walls.rows, wall)
            continue
        if number == plain + 1:
            _reset(metric)
        _apply(metric, walls.rows, wall)
        width = np.sqrt(dot(walls.rows, wall, step, ZERO))
        if not past < patience * width:
            return number - 1 if width > 0 else ZERO, False  # If rounding has broken B, it starts anew.
        add_scaled(rough, ZERO, -(past / width + clearance) / width, step, ZERO)
        add_scaled(step, ZERO + 1, np.sqrt(shrink) / width, step, ZERO)
    take_direction(walls)
    return number, behind


@subkernel
def _reset(metric: Metric) -> None:
    panels, blank = metric.panels, zeros(metric.panels, PANEL)
    for at in range(0, panels.size, PANEL):
        store(panels, at, blank)
    for axis in range(panels.shape[1]):
        panels[axis // PANEL, axis, axis % PANEL], metric.step[1, axis] = 1.0, 0.0


@subkernel
def _apply(metric: Metric, rows: Floats, wall: int) -> None:
    """One pass over B both finishes the last shrinking and finds p = B·w."""
    panels, step, axes, last = metric.panels, metric.step, metric.panels.shape[1], metric.step.shape[1]
    for first in range(0, last, PANEL):
        sums, shrinking = zeros(panels, PANEL), load(step, last + first, PANEL)
        for axis in range(axes):
            at = first * axes + axis * PANEL
            column = multiply_add(shrinking, -element(step, last + axis), load(panels, at, PANEL))
            store(panels, at, column)
            sums = multiply_add(column, element(rows, wall * rows.shape[1] + axis), sums)
        store(step, first, sums)
    clear(step, ZERO + 1)
