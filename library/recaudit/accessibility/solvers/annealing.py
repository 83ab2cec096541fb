"""Searches for a direction with few rivals ahead of a set.

It descends a smooth count: a rival counts 0 until it is within a *width* of the set, and rises to 1 as it
gets ahead. So rivals at the edge are pushed behind it, and those far ahead are given up. The width narrows
from stage to stage. A stage looks only at the foremost rivals, in coordinates that spread them evenly.
"""

import numpy as np

from recaudit.accessibility.solvers.surroundings import Surroundings, View, foremost
from recaudit.core.arrays import Floats, row_lengths

WIDEST, NARROWEST = 0.4, 0.012
"""In units of how far behind the set the edge ends."""
STAGES, STEPS, CAREFUL_STEPS = 5, 40, 160
STEP_SIZE, MOMENTUM = 0.7, 0.8
WATCHED_PER_AXIS, WATCHED_PER_AHEAD, FEWEST_WATCHED = 8, 6, 128
RIDGE = 0.2
ROUGH_ERROR = 1e-6


def anneal(around: Surroundings, view: View, spare: int) -> View:
    """The best view that it meets. It ends at `spare` ahead, or when so few are out of reach."""
    best, reach = view, 1.5 * (spare + 1) + len(view.direction) / 2
    for steps in (STEPS, CAREFUL_STEPS):
        for stage in range(STAGES):
            if best.ahead <= spare or view.ahead > spare + 1 + reach / (stage + 1):
                return best
            turned = around.view(_turn(around, view, stage, steps, spare - around.twins))
            # Far more ahead means that it turned toward rivals that it did not watch.
            view = turned if turned.ahead <= 2 * best.ahead else view
            best = view if view.ahead <= best.ahead else best
        if best.ahead > spare + reach / 10:
            break
    return best


def _turn(around: Surroundings, view: View, stage: int, steps: int, spare: int) -> Floats:
    axes = len(view.direction)
    rivals = foremost(view.angles, WATCHED_PER_AXIS * axes + WATCHED_PER_AHEAD * view.ahead + FEWEST_WATCHED)
    if not len(rivals):
        return view.direction
    offsets, edge = around.offsets(rivals), len(rivals) // 3 + 1
    spread = offsets[:edge].T @ offsets[:edge] * (axes / edge) + RIDGE * np.eye(axes)
    # Being triangular, it keeps the sign of the last axis, which may be the bias weight.
    squeeze = np.linalg.cholesky(spread).T
    stretch = np.linalg.inv(squeeze)
    offsets = offsets @ stretch
    lengths = row_lengths(offsets)
    walls = (offsets / lengths[:, None]).astype(np.float32)
    scales = (1 / (lengths * around.distances[rivals])).astype(np.float32)
    members = ((around.geometry.white[around.members] - around.centre) @ stretch).astype(np.float32)

    direction = best = _unit((squeeze @ view.direction).astype(np.float32))
    behind = np.sort(scales * (members @ direction).min() - walls @ direction)
    narrowing = (NARROWEST / WIDEST) ** ((stage + np.arange(steps) / steps) / STAGES)
    fewest, velocity = len(rivals), np.zeros(axes, np.float32)
    for width in (max(float(behind[edge - 1]), 1e-3) * WIDEST * narrowing).tolist():
        leads = walls @ direction
        if len(members) > 1:
            weakest = members[np.argmin(members @ direction)]
            leads -= scales * (weakest @ direction)
        if (ahead := int(np.count_nonzero(leads >= -ROUGH_ERROR))) <= fewest:
            best, fewest = direction, ahead
            if fewest <= spare:
                break
        depths = np.maximum(leads / width + 1, 0)
        pulls = depths / np.square(depths * depths + 1)
        slope = pulls @ walls
        if len(members) > 1:
            slope -= (pulls @ scales) * weakest
        velocity = MOMENTUM * velocity + _unit(slope - direction * (slope @ direction))
        direction = direction - STEP_SIZE * width * velocity
        if around.geometry.has_ray:
            direction[-1] = max(direction[-1], 0.0)
        direction = _unit(direction)
    return np.asarray(stretch @ best)


def _unit(vector: Floats) -> Floats:
    return vector / (float(vector @ vector) ** 0.5 or 1.0)
