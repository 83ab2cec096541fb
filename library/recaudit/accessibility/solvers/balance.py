"""Seeks positive weights under which many `walls` sum to zero, so that no direction is behind them all.

Exact steps find d + 1 such walls, one at a time. Among three times as many there is room to spare, and a few
reflections between "the sum is zero" and "each weight is at least 1" find weights for all of them at once
(Douglas and Rachford). If the walls leave a cone, the reflections drift along a direction in it instead.
The set-up is O(walls × d²) and a step O(walls × d), in float32. It only proposes: see `cone`.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.walls import Walls, score_walls
from recaudit.core.arrays import Floats
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import STRIDE, aligned_zeros
from recaudit.core.kernels.simd import at_least, element, load, maximum, multiply_add, store, zeros

BALANCED, BEHIND, UNDECIDED = 0, 1, -1
FEWEST_AXES, MOST_AXES = 24, 256
MOST_STEPS = 120
RELAXATION = 1.6
RIDGE = 1e-6
CLEAR = 1e-4
"""A weight or a score must be this far from zero to outlast the rounding."""


class Balance(NamedTuple):
    inverse: Floats
    """Of the walls' Gram matrix, negated, each wall times its `ease`. Empty where exact steps do better."""
    ease: Floats
    """A wall that the direction is far behind takes little weight."""
    state: Floats
    weights: Floats
    """The state, reflected."""
    found: Floats
    sums: Floats
    """One row: the walls' weighted sum."""


def new_balance(walls: Walls, axes: int) -> Balance:
    count, width = walls.rows.shape
    size = width if FEWEST_AXES <= axes <= MOST_AXES else 0
    shapes = (size, size), *[(count,)] * 4, (1, width)
    return Balance(*(aligned_zeros(shape, np.float32) for shape in shapes))


@subkernel
def seek_balance(walls: Walls, count: int, balance: Balance) -> int:
    """Starts from the rough direction. Leaves weights `found` if `BALANCED`, or a direction if `BEHIND`."""
    ease, state, weights, scores = balance.ease, balance.state, balance.weights, walls.scores
    score_walls(walls, count, 0.0)
    typical = 1e-30
    for wall in range(count):
        typical += abs(scores[wall])
    for wall in range(count + -count % STRIDE):
        ease[wall] = 1 / (1 + max(-scores[wall], 0) * (count / typical)) if wall < count else 0.0
        state[wall] = weights[wall] = ease[wall]
    _fill_gram(walls.rows, count, balance)
    _invert(balance.inverse, balance.sums)
    for _ in range(MOST_STEPS):
        _combine(balance.sums, weights, walls.rows, count)
        cancel_sums(walls, count, balance)
        not_behind = not_positive = 0
        for first in range(0, count, STRIDE):
            least, score, old = (
                load(ease, first, STRIDE),
                load(scores, first, STRIDE),
                load(state, first, STRIDE),
            )
            summed = multiply_add(multiply_add(score, least, 0.0), least, load(weights, first, STRIDE))
            new = multiply_add(multiply_add(maximum(old, least), -1.0, summed), RELAXATION, old)
            store(balance.found, first, summed)
            store(state, first, new)
            store(weights, first, multiply_add(maximum(new, least), 2.0, multiply_add(new, -1.0, 0.0)))
            used = (1 << min(count - first, STRIDE)) - 1
            not_behind |= used & ~at_least(multiply_add(score, -1.0, 0.0), CLEAR)
            not_positive |= used & ~at_least(summed, CLEAR)
        if not not_positive:
            return BALANCED
        if not not_behind:
            return BEHIND
    return UNDECIDED


@subkernel
def cancel_sums(walls: Walls, count: int, balance: Balance) -> None:
    """Leaves scores such that adding ease² × score to each weight would take `sums` to zero."""
    _combine(walls.rough, balance.sums, balance.inverse, len(balance.inverse))
    score_walls(walls, count, 0.0)


@subkernel
def _combine(target: Floats, factors: Floats, rows: Floats, count: int) -> None:
    """Four sums at a time, since each addition must wait for the one before it."""
    width = rows.shape[1]
    for axis in range(0, width, STRIDE):
        first = second = third = fourth = zeros(rows, STRIDE)
        for row in range(0, count, 4):
            at = row * width + axis
            first = multiply_add(load(rows, at, STRIDE), element(factors, row), first)
            second = multiply_add(load(rows, at + width, STRIDE), element(factors, row + 1), second)
            third = multiply_add(load(rows, at + 2 * width, STRIDE), element(factors, row + 2), third)
            fourth = multiply_add(load(rows, at + 3 * width, STRIDE), element(factors, row + 3), fourth)
        store(
            target,
            axis,
            multiply_add(multiply_add(first, 1.0, second), 1.0, multiply_add(third, 1.0, fourth)),
        )


@subkernel
def _fill_gram(rows: Floats, count: int, balance: Balance) -> None:
    """Negated, and by tiles of four rows, which keeps the sums in registers."""
    gram, width = balance.inverse, rows.shape[1]
    for top in range(0, width, 4):
        for left in range(top // STRIDE * STRIDE, width, STRIDE):
            first = second = third = fourth = zeros(rows, STRIDE)
            for wall in range(count):
                ease, at = element(balance.ease, wall), wall * width + top
                part = multiply_add(load(rows, wall * width + left, STRIDE), -ease * ease, 0.0)
                first = multiply_add(part, element(rows, at), first)
                second = multiply_add(part, element(rows, at + 1), second)
                third = multiply_add(part, element(rows, at + 2), third)
                fourth = multiply_add(part, element(rows, at + 3), fourth)
            for below, sums in enumerate((first, second, third, fourth)):
                store(gram, (top + below) * width + left, sums)
    for row in range(width):
        gram[row, row] -= RIDGE * count
        for column in range(row):
            gram[row, column] = gram[column, row]


@subkernel
def _invert(matrix: Floats, factors: Floats) -> None:
    """Gauss and Jordan's elimination in place. A definite matrix needs no pivoting."""
    width = len(matrix)
    for pivot in range(width):
        scale = 1 / matrix[pivot, pivot]
        for row in range(width):
            factors[0, row], matrix[row, pivot] = -scale * matrix[row, pivot], 0.0
        factors[0, pivot], matrix[pivot, pivot] = 0.0, 1.0
        for axis in range(0, width, STRIDE):
            part = load(matrix, pivot * width + axis, STRIDE)
            for row in range(width):
                at = row * width + axis
                store(matrix, at, multiply_add(part, element(factors, row), load(matrix, at, STRIDE)))
            store(matrix, pivot * width + axis, multiply_add(part, scale, 0.0))
