"""Greedy re-ranking toward a target distribution (Steck, 2018), over categories or bands of popularity.

A list grows by the candidate that maximises (1 − strength) × mean relevance − strength × divergence.
Relevance is the score, scaled to run from 0 to 1 over the user's candidates. The divergence is
Jensen-Shannon's, as in `miscalibration`. It is 1/2 plus a term for each class that the list holds, so trying
a candidate costs only that candidate's classes.
"""

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, normalize_rows
from recaudit.core.kernels.compiling import kernel
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.progress import Tick

POPULARITY_BANDS = 5
USER_BLOCK = 1024


def popularity_bands(raters: Ints) -> Sparse:
    """Items × bands that each hold a fifth of the ratings. Equally popular items share a band."""
    counts, level, items_at = np.unique(raters, return_inverse=True, return_counts=True)
    ratings_at = counts * items_at
    middles = (np.cumsum(ratings_at) - ratings_at / 2) / ratings_at.sum()
    bands = (middles * POPULARITY_BANDS).astype(np.int64)[level]
    return Sparse((np.ones(len(raters)), bands, np.arange(len(raters) + 1)), (len(raters), POPULARITY_BANDS))


def calibrate(
    candidates: Ints, scores: Floats, profiles: Sparse, classes: Sparse, k: int, strength: float, tick: Tick
) -> Ints:
    """For each user, the ascending positions of the k chosen candidates, padded with −1."""
    weights = normalize_rows(classes)

    def choose(users: slice) -> Ints:
        targets = normalize_rows(profiles[users] @ weights)
        sides = (*_arrays(targets), *_arrays(weights), weights.shape[1])
        return _choose(candidates[users], scores[users], *sides, min(k, candidates.shape[1]), strength)

    return np.concatenate(list(map_blocks(choose, len(candidates), USER_BLOCK, tick)))


def _arrays(matrix: Sparse) -> tuple[Ints, Ints, Floats]:
    return np.asarray(matrix.indptr, np.int64), np.asarray(matrix.indices, np.int64), matrix.data


@kernel
def _term(target: float, share: float) -> float:
    """What a class adds to the divergence by having this share of the list instead of none."""
    if share == 0:
        return 0.0
    total = share * np.log2(2 * share / (target + share)) - target
    if target > 0:
        total += target * np.log2(2 * target / (target + share))
    return float(total / 2)


@kernel
def _choose(
    candidates: Ints,
    scores: Floats,
    target_starts: Ints,
    target_classes: Ints,
    target_shares: Floats,
    starts: Ints,
    classes: Ints,
    weights: Floats,
    class_count: int,
    k: int,
    strength: float,
) -> Ints:
    chosen = np.full((len(candidates), k), -1, np.int32)
    target, held, present = np.zeros(class_count), np.zeros(class_count), np.zeros(class_count, np.int64)
    terms = np.zeros(class_count)
    for user in range(len(candidates)):
        free = candidates[user] >= 0
        if not free.any():
            continue
        wanted = slice(target_starts[user], target_starts[user + 1])
        target[target_classes[wanted]] = target_shares[wanted]
        # A user with no profile has nothing to calibrate to.
        pull = strength if len(target_classes[wanted]) else 0.0
        spread = np.ptp(scores[user][free])
        labelled, present_count, divergence = 0, 0, 1.0
        for size in range(1, min(k, free.sum()) + 1):
            diluted = 0.5
            for label in present[:present_count]:
                terms[label] = _term(target[label], held[label] / (labelled + 1))
                diluted += terms[label]
            best, best_value, best_divergence = -1, -np.inf, divergence
            for position in np.flatnonzero(free):
                item = candidates[user, position]
                trial = diluted if starts[item + 1] > starts[item] else divergence
                for entry in range(starts[item], starts[item + 1]):
                    label = classes[entry]
                    trial += (
                        _term(target[label], (held[label] + weights[entry]) / (labelled + 1)) - terms[label]
                    )
                relevance = scores[user, position] / spread if spread > 0 else 0.0
                value = (1 - pull) * relevance / size - pull * trial
                if value > best_value + 1e-12:
                    best, best_value, best_divergence = int(position), value, trial
            item, free[best], divergence = candidates[user, best], False, best_divergence
            labelled += starts[item + 1] > starts[item]
            for entry in range(starts[item], starts[item + 1]):
                if held[classes[entry]] == 0:
                    present[present_count] = classes[entry]
                    present_count += 1
                held[classes[entry]] += weights[entry]
        kept = np.flatnonzero((candidates[user] >= 0) & ~free)
        chosen[user, : len(kept)] = kept
        target[target_classes[wanted]] = 0
        held[present[:present_count]] = 0
        terms[present[:present_count]] = 0
    return chosen
