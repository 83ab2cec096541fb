"""Sparse arithmetic on users' sets of items, in one pass where SciPy takes several."""

import numpy as np

from recaudit.core.arrays import Floats, Sparse, row_sizes

FEW_COLUMNS = 64


def summed_over(sets: Sparse, table: Sparse) -> Sparse:
    """`sets @ table` in float64, for 0/1 `sets` and a `table` with no negative entry."""
    rows, width = sets.shape[0], table.shape[1]
    if width > FEW_COLUMNS:
        return Sparse(sets @ table.astype(np.float64))
    from recaudit.data.loops import sum_rows

    index = np.int32 if rows * width < 2**31 else np.int64
    starts, columns, sums = (
        np.zeros(rows + 1, index),
        np.empty(rows * width + 1, index),
        np.empty(rows * width + 1),
    )
    values = table.data.astype(np.float64, copy=False)
    sum_rows(sets.indptr, sets.indices, table.indptr, table.indices, values, width, starts, columns, sums)
    return Sparse((sums[: starts[-1]], columns[: starts[-1]], starts), (rows, width))


def row_sums(matrix: Sparse, values: Floats) -> Floats:
    """Of `values`, which stand in place of the matrix's own."""
    return np.asarray(Sparse((values, matrix.indices, matrix.indptr), matrix.shape).sum(axis=1))


def as_shares(matrix: Sparse) -> Sparse:
    """Each row divided by its sum, for a matrix of positive entries."""
    totals = np.repeat(row_sums(matrix, matrix.data), row_sizes(matrix))
    return Sparse((matrix.data / totals, matrix.indices, matrix.indptr), matrix.shape)
