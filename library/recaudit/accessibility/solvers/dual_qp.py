"""The shortest direction u that meets a few constraints n·u ≥ b, which come and go (Goldfarb and Idnani).

The binding normals are held as N = R·Q, with Q orthogonal and R triangular, and u = Σ weight·n throughout.
A new constraint moves u at right angles to the binding ones, and releases any whose weight falls to zero.
Only reflections and rotations touch Q, so u stays accurate when the normals are parallel to ten digits.
The price is O(d²) a step, however few constraints bind.
"""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.point_index import PointIndex
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import ZERO, add_scaled, aligned_zeros, clear, dot

# A unit normal with no more than this outside the span of the others lies in it.
SPANNED = 1e-14


class DualQp(NamedTuple):
    basis: Floats
    """Q, a row for each axis. The first rows span the binding normals."""
    triangle: Floats
    """R: each binding normal in that basis."""
    ends: Ints
    """Each constraint's member and rival, or `RAY` twice."""
    lengths: Floats
    """Of each member − rival difference, before it was made a unit normal."""
    weights: Floats
    shares: Floats
    normal: Floats
    outside: Floats
    direction: Floats
    """This and the two before it are one row each."""


def new_dual_qp(index: PointIndex) -> DualQp:
    axes, width = index.axes, index.points.shape[1]
    basis, triangle, *rows = (aligned_zeros((count, width)) for count in (axes, axes + 1, 1, 1, 1))
    lengths, weights, shares = np.zeros((3, axes + 1))
    return DualQp(basis, triangle, np.zeros((axes + 1, 2), np.int64), lengths, weights, shares, *rows)


@subkernel
def release_all(qp: DualQp) -> None:
    clear(qp.direction, ZERO)
    for row in range(len(qp.basis)):
        clear(qp.basis, row)
        qp.basis[row, row] = 1.0


@subkernel
def bind(qp: DualQp, size: int, bound: float) -> tuple[int, bool]:
    """Makes `normal`·u = `bound` hold. Its `ends` and `lengths` are at `size`.

    Returns the new size, and False if no u can do that: then the weighted normals sum to zero.
    """
    basis, triangle, weights, shares = qp.basis, qp.triangle, qp.weights, qp.shares
    for row in range(len(basis)):
        triangle[size, row] = dot(basis, row, qp.normal, ZERO)
    weights[size] = 0.0
    while True:
        left = _split(qp, size)
        step, leaving = np.inf, ZERO - 1
        if left > SPANNED**2:
            step = (bound - dot(qp.normal, ZERO, qp.direction, ZERO)) / left
        for row in range(size):
            if shares[row] > 0 and weights[row] < step * shares[row]:
                step, leaving = weights[row] / shares[row], row
        if not step < np.inf:
            for row in range(size):
                weights[row] = -shares[row]
            weights[size] = 1.0
            return size + 1, False
        for row in range(size):
            weights[row] = max(0.0, weights[row] - step * shares[row])
        weights[size] += step
        add_scaled(qp.direction, ZERO, step, qp.outside, ZERO)
        if leaving < 0:
            _reflect_into_span(qp, size, np.sqrt(left))
            return size + 1, True
        _release(qp, leaving, size)
        size -= 1


@subkernel
def _split(qp: DualQp, size: int) -> float:
    """Writes the new normal as `shares` of the binding ones plus `outside`. Returns |outside|²."""
    triangle, shares, left = qp.triangle, qp.shares, 0.0
    clear(qp.outside, ZERO)
    for row in range(size, len(qp.basis)):
        add_scaled(qp.outside, ZERO, triangle[size, row], qp.basis, row)
        left += triangle[size, row] ** 2
    for row in range(size):
        shares[row] = triangle[size, row]
    for row in range(size - 1, -1, -1):
        share = shares[row] = shares[row] / triangle[row, row]
        for earlier in range(row):
            shares[earlier] -= share * triangle[row, earlier]
    return left


@subkernel
def _reflect_into_span(qp: DualQp, size: int, length: float) -> None:
    """Householder's reflection of the free rows of the basis, which turns the first of them to `outside`."""
    triangle = qp.triangle
    signed = np.copysign(length, triangle[size, size])
    triangle[size, size] += signed
    add_scaled(qp.outside, ZERO, signed, qp.basis, size)
    scale = -1 / (signed * triangle[size, size])
    for row in range(size, len(qp.basis)):
        add_scaled(qp.basis, row, scale * triangle[size, row], qp.outside, ZERO)
        triangle[size, row] = 0.0
    triangle[size, size] = -signed


@subkernel
def _release(qp: DualQp, leaving: int, last: int) -> None:
    """Closes the gap, and makes the triangle one again by Givens' rotations."""
    basis, triangle = qp.basis, qp.triangle
    for row in range(leaving, last):
        qp.weights[row], qp.lengths[row] = qp.weights[row + 1], qp.lengths[row + 1]
        qp.ends[row, 0], qp.ends[row, 1] = qp.ends[row + 1, 0], qp.ends[row + 1, 1]
        clear(triangle, row)
        add_scaled(triangle, row, 1.0, triangle, row + 1)
    for row in range(leaving, last - 1):
        length = np.sqrt(triangle[row, row] ** 2 + triangle[row, row + 1] ** 2)
        cosine, sine = triangle[row, row] / length, triangle[row, row + 1] / length
        for later in range(row, last):
            first, second = triangle[later, row], triangle[later, row + 1]
            triangle[later, row] = cosine * first + sine * second
            triangle[later, row + 1] = cosine * second - sine * first
        for axis in range(basis.shape[1]):
            first, second = basis[row, axis], basis[row + 1, axis]
            basis[row, axis] = cosine * first + sine * second
            basis[row + 1, axis] = cosine * second - sine * first
