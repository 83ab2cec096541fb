"""Weighted matrix factorisation of liked items, by `implicit`."""

import numpy as np
from scipy import sparse

from recaudit.arrays import Floats, Sparse
from recaudit.parallel import Tick, single_threaded_blas, thread_count

FACTORS = 50
SWEEPS = 15


def fit_implicit_als(confidence: Sparse, seed: int, tick: Tick) -> tuple[Floats, Floats]:
    """User and item factors."""
    from implicit.cpu.als import AlternatingLeastSquares  # Loads OpenMP, which only workers should do.

    with single_threaded_blas():
        model = AlternatingLeastSquares(
            factors=FACTORS, iterations=SWEEPS, num_threads=thread_count(), random_state=seed
        )
        model.fit(
            sparse.csr_matrix(confidence, dtype=np.float32),
            show_progress=False,
            callback=lambda sweep, *_: tick((sweep + 1) / SWEEPS),
        )
    return model.user_factors, model.item_factors
