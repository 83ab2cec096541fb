"""Non-negative least squares over a few columns that come and go: Wolfe's *corral*.

A column is a member − rival difference lifted by a constant 1, which turns "weights sum to 1" into least
squares toward the lift's axis. The bias ray is lifted by 0, since its weight is free. Beside the columns A
stands their dual basis B, with B·Aᵀ = I (Greville's method). The least-squares weights are then just B's
lift components, and adding or dropping a column is a few passes of whole-row arithmetic with no triangular
solve: O(columns × d). Rounding can drift, so no verdict rests on B; see `nearest`.

Whether a direction separates does not depend on the lengths of the differences, so for verdicts they are made
unit length. That matters: in trained models, items with the same few raters differ only by rounding, and such
short differences would all look parallel beside the lift.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.point_index import PointIndex
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import STRIDE, ZERO, add_scaled, aligned_zeros, clear, dot
from recaudit.core.kernels.simd import element, load, multiply_add, store

RAY = -1


class Corral(NamedTuple):
    columns: Floats
    duals: Floats
    ends: Ints
    """Each column's member and rival, or `RAY` twice."""
    trial: Floats
    """The least-squares weights, of any sign."""
    weights: Floats
    """Weights that are never negative, and equal `trial` between steps."""
    scales: Floats
    """What each difference was multiplied by, and 0 for the ray."""
    shares: Floats
    taken: Floats
    """This and `shares` are scratch space."""
    point: Floats
    """One row: the columns' weighted sum, without the lift."""


def new_corral(index: PointIndex) -> Corral:
    most, width = min(index.axes, len(index.points)) + 3, index.points.shape[1]
    columns, duals, point = (aligned_zeros((rows, width)) for rows in (most, most, 1))
    trial, weights, scales, shares, taken = np.zeros((5, most))
    return Corral(columns, duals, np.zeros((most, 2), np.int64), trial, weights, scales, shares, taken, point)


@subkernel
def _add_columns(target: Floats, target_row: int, factors: Floats, columns: Floats, size: int) -> None:
    width = target.shape[1]
    for axis in range(0, width, STRIDE):
        sums = load(target, target_row * width + axis, STRIDE)
        for row in range(size):
            sums = multiply_add(load(columns, row * width + axis, STRIDE), element(factors, row), sums)
        store(target, target_row * width + axis, sums)


@subkernel
def lifted(corral: Corral, factors: Floats, size: int) -> float:
    """The lift of the columns' sum weighted by `factors`."""
    lift = 0.0
    for row in range(size):
        lift += factors[row] if corral.ends[row, 0] != RAY else 0.0
    return lift


@subkernel
def admit(corral: Corral, size: int, member: int, rival: int, scale: float) -> int:
    """Adds the column that the caller has put at `size`, and drops those whose weight falls to zero.

    Returns the new size, or 0 on failure.
    """
    columns, duals, trial, shares = corral.columns, corral.duals, corral.trial, corral.shares
    corral.scales[size] = 0.0 if member == RAY else scale
    corral.ends[size, 0], corral.ends[size, 1], corral.weights[size] = member, rival, 0.0
    lift = 0.0 if member == RAY else 1.0
    whole = dot(columns, size, columns, size) + lift

    # What is left of the column outside the others' span becomes its dual.
    for axis in range(columns.shape[1]):
        duals[size, axis] = columns[size, axis]
    for row in range(size):
        shares[row] = 0.0
    left = whole
    for _ in range(2):
        for row in range(size):
            corral.taken[row] = -dot(duals, row, duals, size) - trial[row] * lift
            shares[row] += corral.taken[row]
        _add_columns(duals, size, corral.taken, columns, size)
        lift += lifted(corral, corral.taken, size)
        left = dot(duals, size, duals, size) + lift * lift
        # When little is left, it is mostly rounding error, which a second pass removes.
        if left > 1e-3 * whole:
            break
    if not left > 1e-18 * whole:
        return 0
    trial[size] = lift / left
    add_scaled(corral.point, ZERO, trial[size], duals, size)
    for axis in range(columns.shape[1]):
        duals[size, axis] *= 1 / left
    for row in range(size):
        add_scaled(duals, row, shares[row], duals, size)
        trial[row] += shares[row] * trial[size]
    return _reweigh(corral, size + 1)


@subkernel
def _reweigh(corral: Corral, size: int) -> int:
    """Moves the weights toward the least-squares ones, dropping each column that reaches zero on the way."""
    weights, trial = corral.weights, corral.trial
    while True:
        step, leaving = 1.0, ZERO - 1
        for row in range(size):
            if trial[row] < 0 and weights[row] < step * (weights[row] - trial[row]):
                step, leaving = weights[row] / (weights[row] - trial[row]), row
        for row in range(size):
            weights[row] = max(0.0, weights[row] + step * (trial[row] - weights[row]))
        if leaving < 0:
            return size
        size -= 1
        _drop(corral, leaving, size)


@subkernel
def _drop(corral: Corral, leaving: int, last: int) -> None:
    """Projects the leaving dual out of the others, and moves the last column into its place."""
    duals, trial = corral.duals, corral.trial
    scale = -1 / (dot(duals, leaving, duals, leaving) + trial[leaving] * trial[leaving])
    add_scaled(corral.point, ZERO, trial[leaving] * scale, duals, leaving)
    for row in range(last + 1):
        if row != leaving:
            share = (dot(duals, row, duals, leaving) + trial[row] * trial[leaving]) * scale
            add_scaled(duals, row, share, duals, leaving)
            trial[row] += share * trial[leaving]
    for axis in range(duals.shape[1]):
        duals[leaving, axis], corral.columns[leaving, axis] = duals[last, axis], corral.columns[last, axis]
    trial[leaving], corral.weights[leaving] = trial[last], corral.weights[last]
    corral.scales[leaving] = corral.scales[last]
    corral.ends[leaving, 0], corral.ends[leaving, 1] = corral.ends[last, 0], corral.ends[last, 1]


@subkernel
def refresh(corral: Corral, size: int) -> None:
    """Corrects the weights for drift, and sums the point anew from them, so it truly lies in the hull."""
    for correct in (True, False):
        clear(corral.point, ZERO)
        _add_columns(corral.point, ZERO, corral.weights, corral.columns, size)
        if correct:
            missing = 1 - lifted(corral, corral.weights, size)
            for row in range(size):
                error = corral.trial[row] * missing - dot(corral.duals, row, corral.point, ZERO)
                corral.weights[row] = max(0.0, corral.weights[row] + error)
