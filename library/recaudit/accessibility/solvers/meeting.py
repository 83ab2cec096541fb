"""Checks in float64 whether a mix of rivals lies on the segment between a pair, which refutes the pair."""

from typing import NamedTuple

import numpy as np

from recaudit.accessibility.solvers.outcomes import MEETING, Nearest
from recaudit.accessibility.solvers.point_index import PointIndex
from recaudit.accessibility.solvers.walls import RAY, TIE, Walls
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import subkernel
from recaudit.core.kernels.panels import STRIDE, ZERO, add_scaled, aligned_zeros, dot
from recaudit.core.kernels.simd import element, load, multiply_add, store, zeros


class RivalMix(NamedTuple):
    rivals: Ints
    shares: Floats
    """Never negative. That of `RAY` lowers the bias."""
    gap: Floats
    """One row: from the segment to the mix."""


def new_mix(index: PointIndex, walls: Walls) -> RivalMix:
    most = len(walls.rivals) + 3
    return RivalMix(np.zeros(most, np.int64), np.zeros(most), aligned_zeros((1, index.points.shape[1])))


@subkernel
def crossing(
    index: PointIndex, anchor: int, span: float, wide: Floats, mix: RivalMix, size: int
) -> tuple[float, float]:
    """Scales the shares to sum to 1. Returns where along the tie they put the mix, and its gap's length."""
    points, width, gap, total, lowered = index.points, index.points.shape[1], mix.gap, 0.0, 0.0
    for row in range(size):
        total += mix.shares[row] if mix.rivals[row] != RAY else 0.0
    for row in range(size):
        mix.shares[row] /= total
        lowered += mix.shares[row] if mix.rivals[row] == RAY else 0.0
    for axis in range(0, width, STRIDE):
        sums, own = zeros(points, STRIDE), load(points, anchor * width + axis, STRIDE)
        for row in range(size):
            rival = element(mix.rivals, row)
            theirs = load(points, (anchor if rival == RAY else rival) * width + axis, STRIDE)
            sums = multiply_add(multiply_add(own, -1.0, theirs), element(mix.shares, row), sums)
        store(gap, axis, sums)
    gap[0, index.axes - 1] -= lowered
    along = dot(gap, ZERO, wide, TIE)
    add_scaled(gap, ZERO, -min(max(along, 0.0), span), wide, TIE)
    return along, np.sqrt(dot(gap, ZERO, gap, ZERO))


@subkernel
def record_crossing(
    found: Nearest, number: int, members: Ints, anchor: int, other_weight: float, mix: RivalMix, size: int
) -> None:
    found.outcomes[number], heaviest, blamed = MEETING, 0.0, -1
    for row in range(size):
        rival, share = mix.rivals[row], mix.shares[row]
        if rival != RAY and share > heaviest:
            blamed, heaviest = rival, share
        if row < found.blockers.shape[1] and rival != RAY and share > 0:
            found.blockers[number, row] = rival
    for place in range(len(members)):
        if (1 - other_weight if members[place] == anchor else other_weight) > 1e-9:
            found.blame[number, place] = blamed
