"""Each cell against the users outside it."""

from dataclasses import dataclass

import numpy as np

from recaudit.core.arrays import Floats, Ints
from recaudit.gate.cells.measures import Measure
from recaudit.stats.search.moments import Moments


@dataclass(frozen=True)
class Contrast:
    value: Floats
    users: Floats
    rest: Floats
    rest_users: Floats
    error: Floats
    """Of the difference."""


def contrast_of(measure: Measure, moments: Moments, within: Ints | None = None) -> Contrast:
    """Against all other users or, with `within`, the others in the larger cell that it gives for each."""
    within = np.zeros(len(moments.users), np.int64) if within is None else within
    others = Moments(moments.gram[within] - moments.gram)
    (value, own), (rest, theirs) = measure.estimate(moments), measure.estimate(others)
    # If the cell is nothing special, both sides vary as the two together do.
    variance = moments.variance(own)
    squared = sum(
        np.maximum(spread, variance[within]) / np.maximum(side.users, 1)
        for side, spread in ((moments, variance), (others, others.variance(theirs)))
    )
    return Contrast(value, moments.users, rest, others.users, np.sqrt(squared))
