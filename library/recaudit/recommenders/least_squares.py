"""The steps that all models of observed ratings share."""

import numpy as np

from recaudit.core.arrays import Floats, Ints, Sparse, row_sizes
from recaudit.core.kernels.compiling import kernel
from recaudit.core.kernels.threads import map_blocks

ROW_BLOCK = 512


def ridge(ratings: Sparse, fixed: Floats, penalty: float, per_rating: bool = False) -> Floats:
    """For each row, the vector that best fits its ratings from the `fixed` vectors of its columns."""
    sizes, fixed = row_sizes(ratings), np.ascontiguousarray(fixed, np.float64)
    penalties = penalty * (sizes if per_rating else np.ones(len(sizes))).astype(np.float64)
    starts, values = ratings.indptr.astype(np.int64), np.asarray(ratings.data, np.float64)
    columns = np.asarray(ratings.indices, np.int32)

    def solve(rows: slice) -> Floats:
        return _solve_rows(starts[rows.start : rows.stop + 1], columns, values, fixed, penalties[rows])

    return np.concatenate(list(map_blocks(solve, len(sizes), ROW_BLOCK)))


@kernel
def _solve_rows(starts: Ints, columns: Ints, values: Floats, fixed: Floats, penalties: Floats) -> Floats:
    """(XᵀX + λ)⁻¹Xᵀr equals Xᵀ(XXᵀ + λ)⁻¹r, the smaller system for a row with fewer ratings than factors."""
    solved = np.zeros((len(penalties), fixed.shape[1]))
    for row in range(len(solved)):
        rated, ratings = fixed[columns[starts[row] : starts[row + 1]]], values[starts[row] : starts[row + 1]]
        if len(ratings) >= fixed.shape[1]:
            solved[row] = _solve_shifted(rated.T @ rated, penalties[row], ratings @ rated)
        elif len(ratings):
            solved[row] = _solve_shifted(rated @ rated.T, penalties[row], ratings) @ rated
    return solved


@kernel
def _solve_shifted(gram: Floats, penalty: float, target: Floats) -> Floats:
    for axis in range(len(gram)):
        gram[axis, axis] += penalty
    return np.linalg.solve(gram, target)
