"""Operations on sparse matrices in which a stored zero is a rating."""

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, pattern, row_sizes


def entry_rows(matrix: Sparse) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), row_sizes(matrix))


def with_values(matrix: Sparse, values: Floats) -> Sparse:
    """The same entries with other values. Unlike sparse arithmetic, it keeps zeros."""
    return Sparse((values, matrix.indices, matrix.indptr), matrix.shape)


def entries(matrix: Sparse, keep: Bools) -> Sparse:
    return with_values(pattern(matrix, keep), matrix.data[keep])


def unit_sparse_rows(matrix: Sparse) -> Sparse:
    """Rows of length 1. Zero rows stay zero."""
    rows = entry_rows(matrix)
    lengths = np.sqrt(np.bincount(rows, matrix.data**2.0, matrix.shape[0]))
    return with_values(matrix, matrix.data / np.where(lengths > 0, lengths, 1.0)[rows])
