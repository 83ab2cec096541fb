"""Margins among points that have more dimensions than they are many, as a pool of text embeddings has.

Such points are nearly at right angles, so coordinate steps on their Gram matrix settle quickly, at a cost
that does not depend on the dimensions. The steps seek signed weights z, positive on the pair and negative
on rivals, that minimise ½ z·G·z less the pair's weight. A multiplier and a penalty hold their sum to zero.

As in `nearest`, the weights bound the margin from above, and the pair's lead along them from below.
"""

import numpy as np

from recaudit.accessibility.solvers.outcomes import MARGIN_ERROR
from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import kernel, subkernel
from recaudit.core.kernels.panels import ZERO, add_scaled, aligned_zeros, clear, dot, padded_rows

FEWEST_POINTS = 8
PENALTY = 0.03
MOST_SWEEPS = 200


def gram_of(points: Floats) -> Floats | None:
    """None where these steps would be slower than Wolfe's."""
    if not FEWEST_POINTS <= len(points) <= points.shape[1] + 1:
        return None
    gram = points @ points.T
    variances = np.linalg.eigvalsh(gram)
    # Collapsed vectors only seem to have the dimensions.
    return padded_rows(gram) if variances[len(gram) // 2] > 0.01 * variances.mean() else None


def gram_margins(gram: Floats, pairs: Ints) -> Floats:
    """NaN for a pair on which the steps are too slow."""
    margins, space = np.full(len(pairs), np.nan), aligned_zeros((4, gram.shape[1]))
    _sweep_all(gram, np.array(pairs, np.int64, order="C"), space, margins)
    return margins


@kernel
def _sweep_all(gram: Floats, pairs: Ints, space: Floats, margins: Floats) -> None:
    """The first two rows of `space` are the weights, and the scores that they give."""
    for number in range(len(pairs)):
        first, second, total, multiplier = pairs[number, 0], pairs[number, 1], 0.0, 0.0
        clear(space, ZERO)
        clear(space, ZERO + 1)
        for _ in range(MOST_SWEEPS):
            worst = 0.0
            for row in range(len(gram)):
                weight, is_member = space[0, row], (row == first) | (row == second)
                slope = space[1, row] + multiplier + PENALTY * total - is_member
                if weight == 0 and (slope >= 0 if is_member else slope <= 0):
                    continue
                moved = weight - slope / (gram[row, row] + PENALTY)
                moved = max(moved, 0.0) if is_member else min(moved, 0.0)
                space[0, row], total, worst = moved, total + moved - weight, max(worst, abs(slope))
                add_scaled(space, ZERO + 1, moved - weight, gram, row)
            multiplier += PENALTY * total
            if worst < 4 * MARGIN_ERROR:
                distance, lead = _bounds(gram, first, second, space)
                if distance - lead <= MARGIN_ERROR:
                    margins[number] = distance
                    break


@subkernel
def _bounds(gram: Floats, first: int, second: int, space: Floats) -> tuple[float, float]:
    """Scales each side's weights to sum to 1. Returns the distance that they span, and the lead along it."""
    ours, theirs = space[0, first] + space[0, second], 1e-300
    for row in range(len(gram)):
        theirs -= min(space[0, row], 0.0)
    weights, scores = ZERO + 2, ZERO + 3
    clear(space, scores)
    for row in range(len(gram)):
        space[2, row] = space[0, row] / (ours if space[0, row] > 0 else theirs)
        if space[2, row]:
            add_scaled(space, scores, space[2, row], gram, row)
    distance, lowest = np.sqrt(dot(space, weights, space, scores)), min(space[3, first], space[3, second])
    space[3, first] = space[3, second] = highest = -np.inf
    for row in range(len(gram)):
        highest = max(highest, space[3, row])
    return distance, (lowest - highest) / distance if ours > 0 and theirs > 1e-300 else -np.inf
