"""Counts items that a model can hardly tell apart."""

import numpy as np
import pandas as pd

from recaudit.accessibility.solvers.geometry import transformed
from recaudit.core.arrays import Floats, row_lengths

NEAR = 1e-5
PROJECTIONS = 4


def count_twins(vectors: Floats) -> int:
    return int(pd.DataFrame(vectors).duplicated(keep=False).sum())


def count_near_twins(vectors: Floats, biases: Floats | None) -> int:
    """Items with no twin, but another item within about `NEAR` of the mean centred length.

    Such items share a cell of a fine grid over a few random projections. A cell's wall parts a few of them.
    """
    points = vectors if biases is None else np.column_stack([vectors, biases.astype(vectors.dtype)])
    axes = np.random.default_rng(0).normal(0, PROJECTIONS**-0.5, (PROJECTIONS, points.shape[1]))
    sketch = transformed(points, points.mean(axis=0, dtype=np.float64), axes)
    cells = np.round(sketch / (NEAR * row_lengths(sketch).mean() or 1.0))
    crowded = points[pd.DataFrame(cells).duplicated(keep=False).to_numpy()]
    return len(crowded) - count_twins(crowded)
