"""The shortest vector from the hull of the rivals to the hull of a set, by Wolfe's method.

That vector is the point nearest the origin in the hull of all member − rival differences. The method keeps
a *corral* of differences whose affine hull's nearest point has positive weights, adds the difference that
the current point scores lowest, and drops those whose weight falls to zero. Each difference is lifted by a
constant 1, which turns "weights sum to 1" into plain non-negative least squares; the bias ray is lifted
by 0, since its weight is free. A step costs one scan of the points and an O(d²) Cholesky update.
"""

import numpy as np

from recaudit.arrays import Floats, Ints
from recaudit.parallel import vector_kernel

SEPARATED, MEETING, STALLED = 1, 0, -1
MEETING_DISTANCE = 1e-10
MARGIN_ERROR = 1e-6
RAY_TOLERANCE = 1e-9


@vector_kernel
def dot(left: Floats, right: Floats, length: int) -> float:
    total = 0.0
    for axis in range(length):
        total += left[axis] * right[axis]
    return total


@vector_kernel
def nearest_points(points: Floats, has_ray: bool, sets: Ints, optimal: bool) -> tuple[Ints, Floats]:
    """For each set of rows of `points`, against all other rows: an outcome and the connecting vector.

    Unless `optimal`, the search ends at the first vector that separates.
    """
    width = points.shape[1] + 1
    outcomes = np.empty(len(sets), np.int8)
    found = np.zeros((len(sets), width - 1))
    corral = np.empty((width + 1, width))
    factor = np.empty((width + 1, width + 1))
    weights, trial, scores = np.empty(width + 1), np.empty(width + 1), np.empty(len(points))
    for row in range(len(sets)):
        members, point = sets[row], found[row]
        for member in members:
            point += points[member]
        size, outcome = 0, STALLED
        for _ in range(50 * width):
            member, rival, gap = _weakest(points, members, point, scores)
            squared = dot(point, point, width - 1)
            ray_violated = has_ray and point[-1] < -RAY_TOLERANCE * np.sqrt(squared)
            if size and squared <= MEETING_DISTANCE**2:
                outcome = MEETING
                break
            # The distance lies between gap / |point| and |point|.
            tight = squared - max(gap, 0.0) <= MARGIN_ERROR * np.sqrt(squared)
            if size and not ray_violated and (tight if optimal else gap > 1e-3 * squared):
                outcome = SEPARATED
                break
            if size and ray_violated:
                corral[size] = 0.0
                corral[size, -2] = 1.0
            else:
                for axis in range(width - 1):
                    corral[size, axis] = points[member, axis] - points[rival, axis]
                corral[size, -1] = 1.0
            if size == width or not _extend(factor, corral, size):
                break
            weights[size] = 0.0
            size = _reweigh(factor, corral, weights, trial, size + 1)
            _combine(corral, weights, size, point)
        outcomes[row] = outcome
    return outcomes, found


@vector_kernel
def _weakest(points: Floats, members: Ints, direction: Floats, scores: Floats) -> tuple[int, int, float]:
    """The lowest member, the highest rival, and the member's lead."""
    for row in range(len(points)):
        total = 0.0
        for axis in range(len(direction)):
            total += points[row, axis] * direction[axis]
        scores[row] = total
    member, lowest = members[0], np.inf
    for candidate in members:
        if scores[candidate] < lowest:
            member, lowest = candidate, scores[candidate]
        scores[candidate] = -np.inf
    rival = int(np.argmax(scores))
    return member, rival, lowest - scores[rival]


@vector_kernel
def _extend(factor: Floats, corral: Floats, size: int) -> bool:
    """Adds row `size` to the Cholesky factor of the corral's Gram matrix, unless it is dependent."""
    width = corral.shape[1]
    for row in range(size):
        known = dot(factor[row], factor[size], row)
        factor[size, row] = (dot(corral[row], corral[size], width) - known) / factor[row, row]
    squared = dot(corral[size], corral[size], width)
    pivot = squared - dot(factor[size], factor[size], size)
    factor[size, size] = np.sqrt(max(pivot, 0.0))
    return pivot > 1e-13 * squared


@vector_kernel
def _reweigh(factor: Floats, corral: Floats, weights: Floats, trial: Floats, size: int) -> int:
    """Moves toward the least-squares weights, dropping rows that reach zero. Returns the new size."""
    while True:
        for row in range(size):
            trial[row] = (corral[row, -1] - dot(factor[row], trial, row)) / factor[row, row]
        for row in range(size - 1, -1, -1):
            solved = trial[row] / factor[row, row]
            trial[row] = solved
            for earlier in range(row):
                trial[earlier] -= solved * factor[row, earlier]
        step, leaving = 1.0, -1
        for row in range(size):
            if trial[row] < 0 and weights[row] / (weights[row] - trial[row]) < step:
                step, leaving = weights[row] / (weights[row] - trial[row]), row
        for row in range(size):
            weights[row] = max(0.0, weights[row] + step * (trial[row] - weights[row]))
        if leaving < 0:
            return size
        size -= 1
        _drop(factor, corral, weights, leaving, size)


@vector_kernel
def _drop(factor: Floats, corral: Floats, weights: Floats, leaving: int, size: int) -> None:
    """Removes a row, and restores the triangle by Givens rotations."""
    for row in range(leaving, size):
        weights[row] = weights[row + 1]
        for axis in range(corral.shape[1]):
            corral[row, axis] = corral[row + 1, axis]
        for column in range(row + 2):
            factor[row, column] = factor[row + 1, column]
    for column in range(leaving, size):
        length = np.sqrt(factor[column, column] ** 2 + factor[column, column + 1] ** 2)
        cosine, sine = factor[column, column] / length, factor[column, column + 1] / length
        for row in range(column, size):
            left, right = factor[row, column], factor[row, column + 1]
            factor[row, column] = cosine * left + sine * right
            factor[row, column + 1] = cosine * right - sine * left


@vector_kernel
def _combine(corral: Floats, weights: Floats, size: int, point: Floats) -> None:
    point[:] = 0.0
    total = 0.0
    for row in range(size):
        total += weights[row] * corral[row, -1]
        for axis in range(len(point)):
            point[axis] += weights[row] * corral[row, axis]
    point /= total
