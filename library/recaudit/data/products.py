"""Sparse arithmetic on users' sets of items, in one pass where SciPy takes several."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, row_sizes, stored
from recaudit.data.lists import rank_discounts

LARGEST_DENSE_POOL = 1024
LARGEST_DENSE_PRODUCT = 256


class CategorySums(NamedTuple):
    """Over each user's set of items."""

    counts: Sparse
    """Users × categories: the items that carry each."""
    shares: Sparse
    """The same when an item splits a weight of 1 over its categories, as shares that add up to 1."""
    squares: Floats
    """The squared length of the sum of the items' unit vectors of categories."""
    known: Floats
    """The items that have a category."""


def category_sums(sets: Sparse, members: Sparse) -> CategorySums:
    """`sets` are users × items and `members` items × categories. Only their stored places count."""
    from recaudit.data.loops import sum_categories

    rows, width = sets.shape[0], members.shape[1]
    room = rows * width
    if room > 4 * sets.nnz:
        room = min(room, int(row_sizes(members)[sets.indices].sum()))
    starts, columns = np.zeros(rows + 1, np.int32), np.empty(room + 1, np.int32)
    (counts, shares), (squares, known) = np.empty((2, room + 1)), np.zeros((2, rows))
    sum_categories(*_places(sets), *_places(members), width, starts, columns, counts, shares, squares, known)
    filled, shape = slice(starts[-1]), (rows, width)
    # Each has its own columns, as SciPy may sort them in place.
    counted = Sparse((counts[filled], columns[filled].copy(), starts), shape)
    shared = Sparse((shares[filled], columns[filled], starts), shape)
    return CategorySums(counted, shared, squares, known)


def are_members(lists: Ints, sets: Sparse) -> Bools:
    """Users × ranks: whether the listed item is in that user's set."""
    from recaudit.data.loops import mark_members

    return mark_members(_narrow(lists), *_places(sets), sets.shape[1])


def shared_entries(few: Sparse, many: Sparse) -> int:
    """How many places both store. The columns of `many` must be sorted."""
    from recaudit.data.loops import count_shared

    return count_shared(*_places(few), *_places(many))


def jensen_shannon(first: Sparse, second: Sparse) -> Floats:
    """In bits, between the rows of two matrices of shares."""
    from recaudit.data.loops import divergences

    return divergences(*_places(first), first.data, *_places(second), second.data, first.shape[1])


def sum_over(sets: Sparse, values: Floats | Bools) -> Floats:
    """For each row, the sum of its items' values."""
    from recaudit.data.loops import sum_rows

    return sum_rows(*_places(sets), np.require(values, bool if values.dtype == bool else float, ["C", "W"]))


def column_sizes(sets: Sparse) -> Ints:
    from recaudit.data.loops import count_items

    return count_items(_narrow(sets.indices), sets.shape[1])


def item_exposure(lists: Ints, item_count: int) -> tuple[Ints, Floats]:
    """How many lists hold each item, and the same weighted by 1 / log2(rank + 1)."""
    from recaudit.data.loops import weigh_items

    return weigh_items(_narrow(lists), rank_discounts(lists.shape[1]), item_count)


def together(sets: Sparse, pool: Ints) -> Sparse:
    """Pool × pool, upper triangle: the rows that hold both items."""
    from recaudit.data.loops import count_pairs

    if len(pool) > LARGEST_DENSE_POOL:
        members = sets[:, pool].astype(np.int32)
        return Sparse(sparse.triu(members.T @ members, 1))
    places = np.full(sets.shape[1], -1, np.int32)
    places[pool] = np.arange(len(pool))
    counts = count_pairs(*_places(sets), places, len(pool))
    return stored(np.triu(counts + counts.T, 1))


def column_products(matrix: Sparse, diagonal: int = 0) -> Sparse:
    """Of whole numbers, `matrix.T @ matrix` from that diagonal up."""
    from recaudit.data.loops import multiply_pairs

    if matrix.shape[1] > LARGEST_DENSE_PRODUCT:
        whole = matrix.astype(np.int64)
        return Sparse(sparse.triu(whole.T @ whole, diagonal))
    sums = multiply_pairs(*_places(matrix), matrix.data.astype(np.int64), matrix.shape[1])
    return stored(np.triu(sums, diagonal))


def entries_of_at_least(counts: Sparse, fewest: Floats, shown: Sparse) -> tuple[Sparse, Bools]:
    """The entries that reach their row's `fewest`, and whether `shown` stores each of them too."""
    from recaudit.data.loops import keep_entries

    starts, held, is_shown = keep_entries(
        *_places(counts), counts.data, fewest, *_places(shown), counts.shape[1]
    )
    return Sparse((counts.data[held], counts.indices[held], starts), counts.shape), is_shown


def some_rows(matrix: Sparse, rows: slice | Ints) -> Sparse:
    """`matrix[rows]`. SciPy would copy a slice an entry at a time."""
    if not isinstance(rows, slice):
        return Sparse(matrix[rows])
    start, stop, _ = rows.indices(matrix.shape[0])
    starts = matrix.indptr[start : stop + 1]
    entries = slice(starts[0], starts[-1])
    return Sparse(
        (matrix.data[entries], matrix.indices[entries], starts - starts[0]), (stop - start, matrix.shape[1])
    )


def _places(matrix: Sparse) -> tuple[Ints, Ints]:
    return _narrow(matrix.indptr) if matrix.nnz < 2**31 else matrix.indptr, _narrow(matrix.indices)


def _narrow(numbers: Ints) -> Ints:
    """One type of array, so that a kernel is compiled once."""
    return np.require(numbers, np.int32, ["C", "W"])
