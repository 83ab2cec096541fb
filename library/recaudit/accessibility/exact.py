"""Proves sets accessible or not.

The compiled solver settles nearly all sets. SciPy's slower, better conditioned NNLS takes the rest, and
supplies the weights of refutations.
"""

from dataclasses import dataclass

import numpy as np

from recaudit.accessibility.geometry import Geometry
from recaudit.accessibility.nearest import MEETING, SEPARATED, STALLED, nearest_points
from recaudit.arrays import Bools, Floats, Ints
from recaudit.errors import InputError

MEETING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Refutation:
    """Convex weights over the members and over some rivals, whose weighted sums meet."""

    weights: Floats
    blockers: Ints
    blocker_weights: Floats


def verdicts(geometry: Geometry, sets: Ints) -> Bools:
    if sets.shape[1] == len(geometry.vectors):
        return np.ones(len(sets), bool)
    outcomes, directions = nearest_points(geometry.white, geometry.has_ray, sets, False)
    accessible: Bools = outcomes == SEPARATED
    claimed = sets[accessible]
    accessible[accessible] = geometry.separates(geometry.witnesses(directions[accessible], claimed), claimed)
    for row in np.flatnonzero(~accessible & (outcomes != MEETING)):
        accessible[row] = not isinstance(prove(geometry, sets[row]), Refutation)
    return accessible


def margins(points: Floats, has_ray: bool, sets: Ints) -> Floats:
    """Distances between the hulls of accessible sets and of their rivals; NaN where there is no rival."""
    if sets.shape[1] == len(points):
        return np.full(len(sets), np.nan)
    outcomes, vectors = nearest_points(points, has_ray, sets, True)
    for row in np.flatnonzero(outcomes == STALLED):
        columns, weights = _nearest_by_nnls(points, has_ray, sets[row])
        vectors[row] = weights @ columns[:, :-1]
    distances: Floats = np.linalg.norm(vectors, axis=1)
    return distances


def prove(geometry: Geometry, members: Ints) -> Floats | Refutation:
    """A witness in the uploaded coordinates, or a refutation."""
    if len(members) == len(geometry.vectors):
        return np.zeros(geometry.vectors.shape[1])
    columns, weights = _nearest_by_nnls(geometry.white, geometry.has_ray, members)
    distance = np.linalg.norm(weights @ columns[:, :-1])
    if distance > MEETING_TOLERANCE / 10:
        # Solving for equal leads keeps the digits that summing to a very short vector loses.
        active = columns[weights > 0]
        direction = np.linalg.lstsq(active[:, :-1], active[:, -1])[0]
        witness = geometry.witnesses(direction[None], members[None])
        if geometry.separates(witness, members[None])[0]:
            return np.asarray(witness[0])
    if distance > MEETING_TOLERANCE:
        raise InputError(
            "unsettled_geometry",
            "Some item vectors differ by so little that float64 can prove neither verdict. "
            "Round the vectors, or drop dimensions that only repeat others.",
        )
    rivals = np.delete(np.arange(len(geometry.white)), members)
    grid = weights[: len(members) * len(rivals)].reshape(len(members), len(rivals))
    shares = grid.sum(axis=0)
    if geometry.has_ray:
        shares = _drop_spare_blockers(geometry.white[rivals], shares)
    return Refutation(grid.sum(axis=1), rivals[shares > 0], shares[shares > 0])


def _drop_spare_blockers(points: Floats, weights: Floats) -> Floats:
    """Carathéodory's reduction to d + 1 points: the vector sum stays, the bias (last axis) only rises."""
    weights = weights.copy()
    while len(used := np.flatnonzero(weights)) > points.shape[1]:
        shift = np.linalg.svd(np.column_stack([points[used, :-1], np.ones(len(used))]).T)[2][-1]
        if shift @ points[used, -1] < 0:
            shift = -shift
        room = np.divide(weights[used], -shift, out=np.full(len(used), np.inf), where=shift < 0)
        weights[used] = np.maximum(weights[used] + room.min() * shift, 0.0)
        weights[used[room.argmin()]] = 0.0
    return weights


def _nearest_by_nnls(points: Floats, has_ray: bool, members: Ints) -> tuple[Floats, Floats]:
    """The lifted differences, a row each, and the weights of the nearest point."""
    from scipy.optimize import nnls  # Slow to import, and most audits never get here.

    width = points.shape[1]
    differences = (points[members, None] - np.delete(points, members, axis=0)).reshape(-1, width)
    columns = np.column_stack([differences, np.ones(len(differences))])
    if has_ray:
        columns = np.vstack([columns, np.eye(width + 1)[-2]])
    weights, _ = nnls(columns.T, np.eye(width + 1)[-1], maxiter=100 * (len(columns) + width))
    return columns, weights / (weights @ columns[:, -1])
