"""Puts listed items in their ranks, and takes out those that cannot count."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Floats, Ints
from recaudit.core.errors import InputError
from recaudit.data.cells import ascend_by_user, first_of_each
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.lists import Lists

REPEATED = "Items repeated within a list were counted once."
MOST_BLENDED = 0.01


def list_matrix(lists: Lists, owner: Ints, count: int, items: pa.Array, k: int, reading: Reading) -> Ints:
    """The first k entries of each of `count` lists. `owner` has the list of each entry."""
    item, order = lists.items.numbers(items), lists.order
    if lists.kind != "score" and reading.options.several_lists in ("first", "last"):
        kept = _in_chosen_list(owner, order, reading)
        owner, item, order = owner[kept], item[kept], order[kept]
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


def _in_chosen_list(user: Ints, rank: Floats, reading: Reading) -> Ints:
    """The rows of each user's first or last list. A list starts wherever the user's best rank comes again."""
    rows = np.argsort(user, kind="stable")
    if not len(rows):
        return rows
    rank, heads = rank[rows], np.flatnonzero(np.diff(user[rows], prepend=-1))
    sizes = np.diff(heads, append=len(rows))
    is_start = rank == np.repeat(np.minimum.reduceat(rank, heads), sizes)
    has_several = np.repeat(np.add.reduceat(is_start, heads) > 1, sizes)
    # Lists that are sorted together, or shuffled, do not show which row is whose.
    falls = np.append(True, rank[1:] <= rank[:-1]) & np.isfinite(rank)
    falls[heads] = True
    if (has_several & (falls != is_start)).any():
        raise InputError(
            "several_lists",
            f"{reading.option('several_lists')} needs a user's lists one after the other, each in the order "
            "of its ranks. Add a column that tells them apart, and choose in options.where.",
        )
    numbers = np.cumsum(is_start)
    chosen = numbers[heads if reading.options.several_lists == "first" else heads + sizes - 1]
    kept: Ints = rows[~has_several | (numbers == np.repeat(chosen, sizes))]
    reading.drop("other_lists", len(rows) - len(kept))
    return kept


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
    # The same row twice is one entry, and must not push another past k.
    twice = np.append(False, same_place & (item[1:] == item[:-1]))
    if kind == "rank" and reading.options.several_lists != "merge":
        _refuse_blended(user[~twice], order[~twice], reading)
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


def _refuse_blended(user: Ints, rank: Floats, reading: Reading) -> None:
    """Two lists of a user tie at every rank. Equal scores tie at a few, and mostly skip the next."""
    is_new_user = np.append(True, user[1:] != user[:-1])
    starts = np.flatnonzero(is_new_user | np.append(True, rank[1:] != rank[:-1]))
    owners, sizes = user[starts], np.diff(starts, append=len(user))
    follows = np.append(False, np.diff(rank[starts]) == 1) & ~is_new_user[starts]
    ranks, tied = np.bincount(owners), np.bincount(owners, (sizes > 1) & (follows | is_new_user[starts]))
    if ((tied > 1) & (2 * tied >= ranks)).sum() > MOST_BLENDED * is_new_user.sum():
        raise InputError(
            "several_lists",
            f"{reading.role} has several items at each rank of a user, as when two lists are in one file. "
            f'To keep one, set {reading.option("several_lists")} to "last" or "first". If the ranks only '
            f'tie, set it to "merge", or name the score in {reading.option("columns")}.',
        )
