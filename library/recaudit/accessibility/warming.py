"""Compiles the kernels of a default audit ahead of the first one. `python -m` runs it too."""

import numpy as np

from recaudit.accessibility.breakdowns import Breakdowns
from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.accessibility.solvers.fold_in import fold_in_of
from recaudit.accessibility.solvers.narrow import settle_stalled
from recaudit.accessibility.solvers.outcomes import new_nearest
from recaudit.core.arrays import Sparse
from recaudit.data.snapshot import Vectors
from recaudit.metrics.pair_counts import flagged_pair_share
from recaudit.scoring.top_k import top_k
from recaudit.scoring.vector_model import VectorModel


def compile_kernels() -> None:
    """It takes a moment when they are in the cache already."""
    vectors, pool, pairs = np.random.default_rng(0).normal(size=(8, 8)), np.arange(8), np.array([[0, 1]])
    for kind in (np.float32, np.float64):
        top_k(
            VectorModel(Vectors(pool, vectors.astype(kind)), Vectors(pool, vectors[:, None].astype(kind))), 3
        )
    fold_in = fold_in_of(vectors)
    fold_in.passes(pairs)
    flagged_pair_share(Sparse(np.ones((1, 8))), fold_in.failures(pool))
    Breakdowns(vectors, None, pool).add(pairs, {}, np.zeros(1, np.int64))
    for points in (vectors[:, :2], vectors):  # Only the second are affinely independent.
        solver = ExactSolver(points, None, pool)
        solver.solve({"pairs": np.column_stack(np.triu_indices(8, 1))})
    settle_stalled(solver.index, False, pairs, np.inf, new_nearest(solver.index, pairs, False))


if __name__ == "__main__":
    compile_kernels()
