"""Orders rows by user and item, and numbers integer ids, without a general sort or hash table.

Callers make the long outputs: NumPy asks for huge pages, which fill sooner than Numba's small ones.
"""

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.kernels import simd
from recaudit.core.kernels.compiling import kernel

FEW_BITS, LANES = 8, 32
FEW_ITEMS = 2**FEW_BITS
AHEAD = 32
"""Rows, of which the memory is asked for early."""
LARGEST_INDEXED = 2**25
"""A table with a place for each integer up to this is quicker than hashing, and takes 128 MiB at most."""


@kernel
def sorted_cells(
    user_keys: Ints,
    user_of: Ints,
    item_keys: Ints,
    item_of: Ints,
    users: int,
    items: int,
    columns: Ints,
    order: Ints,
) -> tuple[Ints, int]:
    """Fills `order` with the rows by user and item, and `columns` with their items.

    Returns each user's start, and how many rows repeat the one before.

    Rows are counted into their users' places. Among a user's few, a row's place is the number of those with
    a lower key, which takes no branch and runs in SIMD. The key ends in the row's number, so none tie.
    Unsigned indices spare the check for negative ones.
    """
    count, starts, free = len(user_keys), np.zeros(users + 1, np.int64), np.zeros(len(user_of), np.uint32)
    for key in user_keys:
        free[np.uint64(key)] += 1
    for key, user in enumerate(user_of):
        starts[user + 1] += free[key]
    for user in range(users):
        starts[user + 1] += starts[user]
    for key, user in enumerate(user_of):
        free[key] = starts[user]
    for row in range(count):
        simd.prefetch(order, simd.element(free, simd.element(user_keys, min(row + AHEAD, count - 1))))
        owner = np.uint64(user_keys[row])
        order[free[owner]] = row
        free[owner] += np.uint32(1)
    # In loops of their own, many of these wait for memory at once.
    for place in range(count):
        simd.prefetch(item_keys, simd.element(order, min(place + AHEAD, count - 1)))
        columns[place] = item_keys[order[place]]
    for place in range(count):
        columns[place] = item_of[np.uint64(columns[place])]
    rows, repeats = np.empty(FEW_ITEMS, np.uint32), 0
    keys, lower = np.zeros(FEW_ITEMS, np.int32), np.empty(FEW_ITEMS, np.int32)
    for user in range(users):
        first, size = np.uint64(starts[user]), np.uint64(starts[user + 1] - starts[user])
        if size > FEW_ITEMS or items > 2 ** (31 - FEW_BITS):
            cells = np.empty(size, np.int64)
            for place in range(size):
                cells[place] = np.int64(columns[first + place]) << 32 | order[first + place]
            cells.sort()
            for place in range(size):
                columns[first + place], order[first + place] = cells[place] >> 32, cells[place] & 0xFFFFFFFF
        else:
            for place in range(size):
                keys[place] = columns[first + place] << FEW_BITS | np.int64(place)
                rows[place] = order[first + place]
            for lane in range(0, np.int64(size), LANES):
                ours, counts = simd.load(keys, lane, LANES), simd.zeros(lower, LANES)
                for other in range(size):
                    counts = simd.count_above(counts, ours, keys[other])
                simd.store(lower, lane, counts)
            for place in range(size):
                at = first + np.uint64(lower[place])
                columns[at], order[at] = keys[place] >> FEW_BITS, rows[place]
        for place in range(first + np.uint64(1), first + size):
            repeats += columns[place] == columns[place - np.uint64(1)]
    return starts, repeats


@kernel
def ascend_by_user(users: Ints, order: Floats, count: int) -> bool:
    """Whether each user's rows already come in order, with no tie."""
    last = np.full(count, -np.inf)
    for row, user in enumerate(users):
        if not order[row] > last[user]:
            return False
        last[user] = order[row]
    return True


@kernel
def first_of_each(users: Ints, items: Ints, count: int, most: int) -> tuple[Ints, int]:
    """Users × ranks: the items of each user's first rows, then −1. Also how many rows found no room."""
    sizes, width, left_out = np.zeros(count, np.int64), 1, 0
    for user in users:
        sizes[user] += 1
    for user in range(count):
        width, sizes[user] = max(width, min(most, sizes[user])), 0
    lists = np.full((count, width), -1, np.int32)
    for row, user in enumerate(users):
        if sizes[user] < width:
            lists[user, sizes[user]] = items[row]
            sizes[user] += 1
        else:
            left_out += 1
    return lists, left_out


@kernel
def marked(values: Ints, span: int) -> Bools:
    marks = np.zeros(span, np.bool_)
    for value in values:
        marks[np.uint64(value)] = True
    return marks


@kernel
def numbered(values: Ints, places: Ints, codes: Ints) -> Ints:
    """The distinct values. Fills `codes` with each row's among them. `places` has a zero for each integer."""
    distinct, count = np.empty(min(len(values), len(places)), np.int64), 0
    for row in range(len(values)):
        value = np.uint64(values[row])
        if not places[value]:
            distinct[count] = value
            count += 1
            places[value] = count
        codes[row] = places[value] - 1
    return distinct[:count]
