"""Puts listed items in their ranks, and takes out those that cannot count."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.data.cells import ascend_by_user, first_of_each
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.lists import Lists, refuse_known_key

REPEATED = "Items repeated within a list were counted once."


def list_matrix(lists: Lists, owner: Ints, count: int, items: pa.Array, k: int, reading: Reading) -> Ints:
    """The first k entries of each of `count` lists. `owner` has the list of each entry."""
    item, order = lists.items.numbers(items), lists.order
    if padding := int(np.count_nonzero(item < 0)):
        reading.drop("padding", padding)
        filled = item >= 0
        owner, item, order = owner[filled], item[filled], order[filled]
    if not ascend_by_user(owner, order, count):
        owner, item, twice = _by_rank(owner, order, item, lists.kind, k, reading)
        reading.drop("duplicate_list_items", twice, REPEATED)
    matrix, past_k = first_of_each(owner, item, count, k)
    reading.drop("past_k", past_k)
    return matrix


def _by_rank(
    user: Ints, order: Floats, item: Ints, kind: str, k: int, reading: Reading
) -> tuple[Ints, Ints, int]:
    """The rows by user, order and item, and how many rows within k were left out for standing twice."""
    rows = pa.table({"user": user, "order": order, "item": item})
    by_rank = np.asarray(pc.sort_indices(rows, [(key, "ascending") for key in rows.column_names]))
    user, item, order = user[by_rank], item[by_rank], order[by_rank]
    sizes = np.bincount(user)
    slot = np.arange(len(user)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    same_place = (user[1:] == user[:-1]) & (order[1:] == order[:-1])
    if kind != "score" and 2 * (same_place & (slot[:-1] == 0)).sum() > (slot == 0).sum():
        refuse_known_key(reading)
    # The same row twice is one entry, and must not push another past k.
    twice = np.append(False, same_place & (item[1:] == item[:-1]))
    if twice.any():
        seen = np.cumsum(twice)
        slot -= seen - seen[np.arange(len(user)) - slot]
    reading.warn(
        "tied_ranks",
        (same_place & ~twice[1:] & (slot[:-1] < k)).sum(),
        f"Items with the same {kind} in one list were ordered by id. Check that each user has one list.",
    )
    reading.drop("past_k", (twice & (slot >= k)).sum())
    return user[~twice], item[~twice], int((twice & (slot < k)).sum())


def blank_repeats(matrix: Ints, clicked: Bools | None, reading: Reading) -> None:
    """Keeps the first of an item's places in a list, which takes over the clicks of the others."""
    ascending = np.sort(matrix, axis=1)
    rows, places = np.nonzero((ascending[:, 1:] == ascending[:, :-1]) & (ascending[:, 1:] >= 0))
    lists, which = np.unique(rows, return_inverse=True)
    later = np.argsort(matrix[lists], axis=1, kind="stable")[which, places + 1]
    if clicked is not None:
        first = (matrix[rows] == matrix[rows, later][:, None]).argmax(axis=1)
        np.logical_or.at(clicked, (rows, first), clicked[rows, later])
    matrix[rows, later] = -1
    reading.drop("duplicate_list_items", len(rows), REPEATED)
