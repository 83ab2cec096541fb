"""Array types, and the few sparse operations that every stage shares."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Sparse: TypeAlias = sparse.csr_array
Arrays = dict[str, NDArray[Any]]


def row_sizes(matrix: Sparse) -> Ints:
    return np.diff(np.asarray(matrix.indptr))


def pattern(matrix: Sparse, keep: Bools | None = None) -> Sparse:
    """A 0/1 matrix of the stored entries, stored zeros included, or of those marked in `keep`."""
    indices, indptr = matrix.indices, matrix.indptr
    if keep is not None:
        indices = indices[keep]
        indptr = np.concatenate([[0], np.cumsum(keep, dtype=indptr.dtype)])[indptr].astype(indptr.dtype)
    return Sparse((np.ones(len(indices), np.float32), indices, indptr), shape=matrix.shape)


def stored(dense: NDArray[Any]) -> Sparse:
    """`Sparse(dense)`, which SciPy makes ten times as slowly."""
    rows, width = dense.shape
    places = np.flatnonzero(dense != 0)
    starts = np.searchsorted(places, np.arange(rows + 1) * width)
    return Sparse((dense.ravel()[places], places % max(width, 1), starts), dense.shape)


def divide(numerator: Any, denominator: Any) -> Floats:
    """Elementwise division that gives NaN where the denominator is zero."""
    out = np.full(np.broadcast(numerator, denominator).shape, np.nan)
    np.divide(numerator, denominator, out=out, where=denominator != 0)
    return out


def unit_rows(vectors: Floats) -> Floats:
    """Float64 vectors of length 1 along the last axis. Zero vectors stay zero."""
    wide = vectors.astype(np.float64)
    lengths = np.linalg.norm(wide, axis=-1, keepdims=True)
    wide /= np.where(lengths > 0, lengths, 1.0)
    return wide


def normalize_rows(matrix: Sparse) -> Sparse:
    """Each row divided by its sum. Empty rows stay empty."""
    totals = matrix.sum(axis=1, dtype=np.float64)
    return Sparse(sparse.diags_array(1.0 / np.where(totals > 0, totals, 1.0)) @ matrix)


def row_lengths(vectors: Floats) -> Floats:
    """Float64 lengths along the last axis, with no copy of the vectors."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64)))


def highest(values: Floats | Ints, count: int) -> Ints:
    """The ascending places of the `count` highest values. The earlier place wins a tie."""
    if not 0 < count < len(values):
        return np.arange(min(count, len(values)))
    least = np.partition(values, -count)[-count]
    is_kept = values > least
    is_kept[np.flatnonzero(values == least)[: count - np.count_nonzero(is_kept)]] = True
    return np.flatnonzero(is_kept)


def stretches_of(numbers: Ints) -> Iterator[tuple[int, slice]]:
    """Each stretch of equal numbers, none of which is negative."""
    edges = [*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(numbers)]
    return ((int(numbers[start]), slice(start, stop)) for start, stop in pairwise(edges))
