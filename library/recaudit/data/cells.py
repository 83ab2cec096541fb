"""Orders rows by user and item, and numbers integer ids, without a general sort or hash table."""

import numpy as np

from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel

FEW_BITS, LANES = 8, 32
FEW_ITEMS = 2**FEW_BITS
LARGEST_INDEXED = 2**25
"""A table with a place for each integer up to this is quicker than hashing, and takes 128 MiB at most."""


@kernel
def sorted_cells(
    user_codes: Ints, user_of: Ints, item_codes: Ints, item_of: Ints, users: int, item_bits: int
) -> tuple[Ints, Ints]:
    """Each row's user and item in one integer, ascending, and the rows in that order.

    Rows are counted into their users' places. Among a user's few, a row's place is the number of those with
    a lower key, which takes no branch and runs in SIMD. The key ends in the row's number, so none tie.
    Unsigned indices spare the check for negative ones.
    """
    count, starts, free = len(user_codes), np.zeros(users + 1, np.int64), np.zeros(len(user_of), np.int64)
    for code in user_codes:
        free[np.uint64(code)] += 1
    for code, user in enumerate(user_of):
        starts[user + 1] += free[code]
    for user in range(users):
        starts[user + 1] += starts[user]
    for code, user in enumerate(user_of):
        free[code] = starts[user]
    cells, order = np.empty(count, np.int64), np.empty(count, np.uint32)
    for row in range(count):
        owner = np.uint64(user_codes[row])
        cells[np.uint64(free[owner])] = np.int64(item_of[np.uint64(item_codes[row])]) << 32 | row
        free[owner] += 1
    spare, keys = np.empty(FEW_ITEMS, np.int64), np.empty(FEW_ITEMS, np.int32)
    for user in range(users):
        first, size = starts[user], starts[user + 1] - starts[user]
        if size > FEW_ITEMS or item_bits > 31 - FEW_BITS:
            cells[first : first + size].sort()
            for place in range(first, first + size):
                order[place], cells[place] = cells[place] & 0xFFFFFFFF, user << item_bits | cells[place] >> 32
            continue
        padded = np.uint64(-(-size // LANES) * LANES)
        for place in range(np.uint64(size), padded):
            keys[place] = 2**31 - 1
        for place in range(np.uint64(size)):
            spare[place] = cells[np.uint64(first) + place]
            keys[place] = spare[place] >> 32 << FEW_BITS | np.int64(place)
        for place in range(np.uint64(size)):
            lower = np.int32(0)
            for other in range(padded):
                lower = np.int32(lower + np.int32(keys[other] < keys[place]))
            at = np.uint64(first + lower)
            order[at], cells[at] = spare[place] & 0xFFFFFFFF, user << item_bits | spare[place] >> 32
    return cells, order


@kernel
def numbered(values: Ints, largest: int) -> tuple[Ints, Ints]:
    """Each value's place among the distinct ones, and those. All lie between 0 and `largest`."""
    places, codes = np.zeros(largest + 1, np.int32), np.empty(len(values), np.int32)
    distinct, count = np.empty(min(len(values), largest + 1), np.int64), 0
    for row in range(len(values)):
        value = np.uint64(values[row])
        if not places[value]:
            distinct[count] = value
            count += 1
            places[value] = count
        codes[row] = places[value] - 1
    return codes, distinct[:count]
