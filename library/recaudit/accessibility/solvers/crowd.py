"""Proves that more than a few rivals are always ahead of a point, when refutations are too few to show it.

Give each of a *crowd* of rivals a weight. Along any direction, call weight × (score − the point's score) a
rival's lead, and P the sum of the positive leads. If t times one rival's weighted offset is a sum of all the
weighted offsets with factors from 0 to 1, then its lead is at most P / t: its *share* of P is at most 1 / t.
When the n largest shares sum to less than 1, n rivals cannot make up P, so more than n are ahead.
P may also be 0. Then a positive mix of the offsets that sums to zero shows that the whole crowd ties.

Each share is a linear program. All are solved together, roughly, by alternating directions (ADMM), and
between rounds the weights move to make the shares equal. A step is O(crowd² × d) in float32. It only proposes
the factors: they are made exact in float64, and the shares are read from that.
"""

from dataclasses import dataclass

import numpy as np

from recaudit.accessibility.solvers.surroundings import Surroundings, View, foremost
from recaudit.core.arrays import Floats, Ints, row_lengths

SIZE_PER_AXIS, SIZE_PER_PLACE, CANDIDATES = 4, 14, 4
MOST_WORK = 100_000_000
"""Of crowd² × axes."""
HOPELESS = (1.3, 1.05, 1.0, 0.98)
"""For each round of weighing, the estimated sum of shares at which it gives up."""
AMPLE, AIM, SURE = 0.8, 0.985, 0.999
"""Sums of shares: the estimate that needs no better weights, what factors are sought for, and a proof's."""
FACTOR_ROUNDS, STEPS = 4, 8
RELAXATION = 1.7
TYPICAL_LEAD = 0.5
RAY_WEIGHT = 8.0
RESIDUAL = 1e-9


@dataclass(frozen=True)
class Crowd:
    weights: Floats
    """Convex weights over a set's members, which make the point."""
    blockers: Ints
    blocker_weights: Floats


def find_crowd(around: Surroundings, view: View, spare: int) -> Crowd | None:
    """One of which more than `spare` always score as high as the centre. `view` should have few ahead."""
    axes = len(around.centre)
    size = min(SIZE_PER_AXIS * axes + SIZE_PER_PLACE * (spare + 1), len(view.angles) - len(around.unseen))
    if not spare or size <= max(spare, axes) or size**2 * axes > MOST_WORK:
        return None
    # A lower bias acts as a rival that is never ahead.
    ray = -RAY_WEIGHT * np.eye(axes)[axes - around.geometry.has_ray :]
    try:
        rivals = foremost(view.angles, CANDIDATES * size)
        balance = _balance(_orthonormal(np.vstack([around.offsets(rivals), ray])))
        rivals = rivals[foremost(balance[: len(rivals)], size)]
        with np.errstate(all="ignore"):
            weights = _even_weights(np.vstack([around.offsets(rivals), ray]), size, spare)
    except np.linalg.LinAlgError:  # The crowd is flat, or does not surround the centre.
        return None
    if weights is None:
        return None
    weights = weights[:size] / around.distances[rivals]
    return Crowd(around.mix, rivals, weights / weights.sum())


def _even_weights(offsets: Floats, count: int, spare: int) -> Floats | None:
    """Weights under which the `spare` largest shares of the first `count` rows sum to less than 1."""
    weights = 1 / row_lengths(_orthonormal(offsets))
    weights[count:] = np.median(weights)
    basis = _orthonormal(offsets * weights[:, None]).astype(np.float32)
    state = basis[:count] @ basis.T
    state *= TYPICAL_LEAD / np.abs(state).mean(axis=1, keepdims=True)
    own_leads = state.diagonal().copy()
    for number, hopeless in enumerate(HOPELESS, 1):
        leads = _alternate(basis, state, own_leads, hold_leads=True)
        shares = own_leads / np.maximum(leads, 0).sum(axis=1)
        if not (estimate := _largest_sum(shares, spare)) < hopeless:
            return None
        if estimate < AMPLE or number == len(HOPELESS):
            break
        weights[:count] *= np.median(shares) / shares
        basis = _orthonormal(offsets * weights[:, None]).astype(np.float32)

    # Factors that have room to spare are found far sooner than the best ones.
    multiples = estimate / AIM / np.maximum(shares, np.sort(shares)[-spare])
    np.clip(state, 0, 1, out=state)
    for _ in range(FACTOR_ROUNDS):
        _alternate(basis, state, multiples, hold_leads=False)
        if _largest_sum(proved_shares(offsets * weights[:, None], np.clip(state, 0, 1)), spare) < SURE:
            return weights
    return None


def _alternate(basis: Floats, state: Floats, targets: Floats, *, hold_leads: bool) -> Floats:
    """Steps on `state`, which has a row for each share: its factors plus its leads. Returns the leads.

    With `hold_leads` it seeks the least P at which each rival's own lead is its target. Without, it seeks
    factors for which t is the target.
    """
    own, multiples = basis[: len(state)], targets
    squares, factors, leads = np.square(own).sum(axis=1), np.empty_like(state), np.empty_like(state)
    for _ in range(STEPS):
        np.clip(state, 0, 1, out=factors)
        state -= factors
        directions = np.subtract(state, factors, out=leads) @ basis
        if hold_leads:
            multiples = (targets - np.einsum("ij,ij->i", directions, own)) / squares
        directions += own * multiples[:, None]
        state *= 1 - RELAXATION
        state += np.matmul(directions * RELAXATION, basis.T, out=leads)
        state += factors
    return leads / RELAXATION


def proved_shares(offsets: Floats, factors: Floats) -> Floats:
    """A bound on the share of each of the first rows, from a row of rough `factors` for each."""
    basis, count = _orthonormal(offsets), len(factors)
    balance = _balance(basis)
    own, sums = basis[:count], factors @ basis
    # Rivals in balance make up what is missing, and enough of them are added to keep the factors positive.
    repair = np.linalg.solve((basis.T * balance) @ basis, basis.T)
    solved = repair.T[:count]
    multiples = np.einsum("ij,ij->i", sums, solved) / np.einsum("ij,ij->i", own, solved)
    exact = factors / balance + (multiples[:, None] * own - sums) @ repair
    exact -= np.minimum(exact.min(axis=1, keepdims=True), 0)
    exact *= balance
    missing = row_lengths(exact @ offsets - multiples[:, None] * offsets[:count])
    missing += np.linalg.norm(balance @ offsets)
    sound = (multiples > 0) & (missing <= RESIDUAL * row_lengths(offsets[:count]))
    return np.where(sound, exact.max(axis=1) / np.maximum(multiples, 1e-300), 1.0)


def _balance(basis: Floats) -> Floats:
    """Positive factors for which the rows sum to zero, by Newton's steps on a smooth P."""
    leads = np.full(len(basis), 2.0)
    for _ in range(60):
        roots = np.hypot(leads, 1)
        factors, slopes = (1 + leads / roots) / 2, 0.5 / roots**3
        step = basis @ np.linalg.solve((basis.T * slopes) @ basis, factors @ basis)
        if (slopes * np.abs(step) < factors / 2).all():
            return np.asarray(factors - slopes * step)
        while (leads - step + np.hypot(leads - step, 1)).sum() > (leads + roots).sum():
            step /= 2
        leads = leads - step
    raise np.linalg.LinAlgError("Some direction has the whole crowd behind.")


def _orthonormal(offsets: Floats) -> Floats:
    """The same rows, in coordinates where the columns are orthonormal."""
    return np.asarray(offsets @ np.linalg.inv(np.linalg.cholesky(offsets.T @ offsets)).T)


def _largest_sum(shares: Floats, count: int) -> float:
    return float(np.sort(shares)[-count:].sum())
