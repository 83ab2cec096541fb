"""How many of their dimensions item vectors really use."""

import numpy as np

from recaudit.core.arrays import Floats
from recaudit.core.kernels.threads import map_blocks

KEPT_VARIANCE = 0.999
ROW_BLOCK = 4096


def effective_rank(vectors: Floats) -> int:
    """The fewest principal axes that hold `KEPT_VARIANCE` of the centred vectors' variance."""
    if (vectors.min(axis=0) == vectors.max(axis=0)).all():
        return 0
    centre = vectors.mean(axis=0, dtype=np.float64)

    def scatter(rows: slice) -> Floats:
        centred = vectors[rows] - centre
        return np.asarray(centred.T @ centred)

    if len(vectors) < vectors.shape[1]:
        variances = np.linalg.svd(vectors - centre, compute_uv=False) ** 2
    else:
        variances = np.linalg.eigvalsh(np.asarray(sum(map_blocks(scatter, len(vectors), ROW_BLOCK))))[::-1]
    return int(np.argmax(np.cumsum(variances) >= KEPT_VARIANCE * variances.sum())) + 1
