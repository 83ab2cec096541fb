"""Orders rows by user and item, and numbers integer ids, without a general sort or hash table."""

import numpy as np

from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel

FEW_ITEMS = 256
LARGEST_INDEXED = 2**25
"""A table with a place for each integer up to this is quicker than hashing, and takes 128 MiB at most."""


@kernel
def sorted_cells(
    user_codes: Ints, user_of: Ints, item_codes: Ints, item_of: Ints, users: int, item_bits: int
) -> tuple[Ints, Ints]:
    """Each row's user and item in one integer, ascending, and the rows in that order.

    Rows are counted into their users' places. Among a user's few, a row's place is the number of those with
    a lower key, which takes no branch and runs in SIMD. The key ends in the row's number, so none tie.
    """
    count, starts = len(user_codes), np.zeros(users + 1, np.int64)
    for code in user_codes:
        starts[user_of[code] + 1] += 1
    for user in range(users):
        starts[user + 1] += starts[user]
    cells, order, free = np.empty(count, np.int64), np.empty(count, np.uint32), starts.copy()
    for row in range(count):
        user = user_of[user_codes[row]]
        cells[free[user]] = np.int64(item_of[item_codes[row]]) << 32 | row
        free[user] += 1
    spare = np.empty(FEW_ITEMS, np.int64)
    for user in range(users):
        keys = ascending = cells[starts[user] : starts[user + 1]]
        if len(keys) > FEW_ITEMS:
            keys.sort()
        else:
            ascending = spare
            for key in keys:
                lower = 0
                for other in range(len(keys)):
                    lower += keys[other] < key
                spare[lower] = key
        for place in range(len(keys)):
            order[starts[user] + place] = ascending[place] & 0xFFFFFFFF
            keys[place] = user << item_bits | ascending[place] >> 32
    return cells, order


@kernel
def numbered(values: Ints, largest: int) -> tuple[Ints, Ints]:
    """Each value's place among the distinct ones, and those. All lie between 0 and `largest`."""
    places, codes = np.zeros(largest + 1, np.int32), np.empty(len(values), np.int32)
    distinct, count = np.empty(min(len(values), largest + 1), np.int64), 0
    for row, value in enumerate(values):
        if not places[value]:
            distinct[count] = value
            count += 1
            places[value] = count
        codes[row] = places[value] - 1
    return codes, distinct[:count]
