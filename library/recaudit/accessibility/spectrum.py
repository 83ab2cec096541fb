"""How many of their dimensions item vectors really use."""

import numpy as np

from recaudit.accessibility.solvers.geometry import scatter_of
from recaudit.core.arrays import Floats

KEPT_VARIANCE = 0.999


def effective_rank(vectors: Floats) -> int:
    """The fewest principal axes that hold `KEPT_VARIANCE` of the centred vectors' variance."""
    if (vectors.min(axis=0) == vectors.max(axis=0)).all():
        return 0
    centre = vectors.mean(axis=0, dtype=np.float64)
    if len(vectors) < vectors.shape[1]:
        variances = np.linalg.svd(vectors - centre, compute_uv=False) ** 2
    else:
        variances = np.linalg.eigvalsh(scatter_of(vectors, centre))[::-1]
    return int(np.argmax(np.cumsum(variances) >= KEPT_VARIANCE * variances.sum())) + 1
