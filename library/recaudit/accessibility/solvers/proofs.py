"""Witnesses, refutations and margins for one set at a time, by SciPy's NNLS.

This is far slower than the compiled solvers, and shares no step with them. It makes certificates, and takes
the rare sets that they cannot settle.
"""

from dataclasses import dataclass, replace

import numpy as np

from recaudit.accessibility.solvers.geometry import Geometry, geometry_of
from recaudit.core.arrays import Floats, Ints, row_lengths
from recaudit.core.errors import InputError

MEETING_TOLERANCE = 1e-9
COARSE_SPREAD = 1e-2


@dataclass(frozen=True)
class Refutation:
    """Convex weights over the members and over some rivals, whose weighted sums meet."""

    weights: Floats
    blockers: Ints
    blocker_weights: Floats


@dataclass(frozen=True)
class _Solution:
    members: Ints
    """For each difference with weight, its member's place in the set."""
    rivals: Ints
    weights: Floats
    distance: float
    direction: Floats


def prove(geometry: Geometry, members: Ints) -> Floats | Refutation:
    """A witness in the uploaded coordinates, or a refutation."""
    if len(members) == len(geometry.vectors):
        return np.zeros(geometry.vectors.shape[1])
    proof = _attempt(geometry, members)
    if proof is None:
        # Whitening blew up an axis so thin that a lead along it is lost in float64's rounding.
        proof = _attempt(geometry_of(geometry.vectors, geometry.biases, COARSE_SPREAD), members)
    if proof is None:
        raise InputError(
            "unsettled_geometry",
            "Some item vectors differ by so little that float64 can prove neither verdict. "
            "Round the vectors, or drop dimensions that only repeat others.",
        )
    return proof


def hull_distance(points: Floats, has_ray: bool, members: Ints) -> float:
    """From the members' hull to that of all other points, or NaN if there is no other."""
    return np.nan if len(members) == len(points) else _nearest(points, has_ray, members).distance


def _attempt(geometry: Geometry, members: Ints) -> Floats | Refutation | None:
    nearest = _nearest(geometry.white, geometry.has_ray, members)
    if nearest.distance > MEETING_TOLERANCE / 10:
        witness = geometry.witnesses(nearest.direction[None], members[None])
        if geometry.separates(witness, members[None])[0]:
            return np.asarray(witness[0])
    return _refutation(geometry, members, nearest)


def refutation_among(geometry: Geometry, members: Ints, rivals: Ints) -> Refutation | None:
    """One whose blockers are among `rivals`, if there is any."""
    rows = np.concatenate([members, rivals])
    nearest = _nearest(geometry.white[rows], geometry.has_ray, np.arange(len(members)))
    return _refutation(geometry, members, replace(nearest, rivals=rows[nearest.rivals]))


def _refutation(geometry: Geometry, members: Ints, nearest: _Solution) -> Refutation | None:
    if nearest.distance > MEETING_TOLERANCE:
        return None
    rivals, places = np.unique(nearest.rivals, return_inverse=True)
    shares: Floats = np.bincount(places, nearest.weights).astype(np.float64)
    if geometry.has_ray:
        shares = _drop_spare_blockers(geometry.white[rivals], shares)
    weights = np.bincount(nearest.members, nearest.weights, len(members)).astype(np.float64)
    return Refutation(weights, rivals[shares > 0], shares[shares > 0])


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


def _nearest(points: Floats, has_ray: bool, members: Ints) -> _Solution:
    """Solves over a growing list of member − rival differences, until no other would shorten the answer."""
    from scipy.optimize import nnls  # Slow to import, and most audits never get here.

    width = points.shape[1]
    ray, target = np.eye(width + 1)[-2:]
    ends, shortest = _weakest_differences(points, members, points[members].sum(axis=0), np.inf), np.inf
    while True:
        differences = points[members[ends[:, 0]]] - points[ends[:, 1]]
        # With the shortest difference as the lift, near twins are as easy to tell apart as any two items.
        lift = max(float(row_lengths(differences).min()), 1e-12)
        columns = np.vstack([np.column_stack([differences, np.full(len(ends), lift)]), *[ray] * has_ray])
        lengths = row_lengths(columns)
        columns /= lengths[:, None]
        shares, _ = nnls(columns.T, target, maxiter=100 * (len(columns) + width))
        weights, active = shares[: len(ends)] / lengths[: len(ends)], columns[shares > 0]
        distance, used = float(np.linalg.norm(shares @ columns[:, :-1]) / weights.sum()), weights > 0
        # Solving for equal leads keeps the digits that summing to a very short vector loses.
        direction = np.linalg.lstsq(active[:, :-1], active[:, -1] / lift, rcond=None)[0]
        if distance > MEETING_TOLERANCE / 10:
            weakest = _weakest_differences(points, members, direction, 1 - 1e-9)
            if len(np.unique(np.vstack([ends, weakest]), axis=0)) > len(ends):
                # Idle differences go only after real progress, so the search cannot circle.
                kept = ends[used] if distance < 0.99 * shortest else ends
                ends, shortest = np.unique(np.vstack([kept, weakest]), axis=0), min(distance, shortest)
                continue
        return _Solution(ends[used, 0], ends[used, 1], weights[used] / weights.sum(), distance, direction)


def _weakest_differences(points: Floats, members: Ints, direction: Floats, enough: float) -> Ints:
    """The lowest member with the highest rivals, and the reverse, where the lead is under `enough`."""
    scores = points @ direction
    own, count = scores[members], min(2 * points.shape[1] + 8, len(points) - len(members))
    scores[members] = -np.inf
    low, high = np.argsort(own, kind="stable")[:count], np.argpartition(scores, -count)[-count:]
    ends = np.vstack(
        [np.column_stack(np.broadcast_arrays(*sides)) for sides in ((low[0], high), (low, scores.argmax()))]
    )
    return np.unique(ends[own[ends[:, 0]] - scores[ends[:, 1]] < enough], axis=0)
