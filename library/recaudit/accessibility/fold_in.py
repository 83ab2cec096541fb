"""Whether the least-squares user who likes just two items gets those two."""

from dataclasses import dataclass

import numpy as np

from recaudit.arrays import Bools, Floats, Ints

SINGULAR_CUTOFF = 1e-3
# Scores are entries of a projection, so their rounding error is absolute. Twins must tie.
TIE = 1e-12


@dataclass(frozen=True)
class FoldIn:
    basis: Floats
    """Orthonormal columns with H = basis · basisᵀ."""
    stable: bool

    def passes(self, pairs: Ints) -> Bools:
        scores = self.basis[pairs].sum(axis=1) @ self.basis.T
        own = np.take_along_axis(scores, pairs, axis=1).min(axis=1)
        np.put_along_axis(scores, pairs, -np.inf, axis=1)
        passed: Bools = own > scores.max(axis=1) + TIE
        return passed


def fold_in_of(vectors: Floats) -> FoldIn:
    left, singular, _ = np.linalg.svd(vectors.astype(np.float64), full_matrices=False)
    kept = (singular >= SINGULAR_CUTOFF * singular[0]) & (singular > 0)
    return FoldIn(np.ascontiguousarray(left[:, kept]), bool(kept.all()))
