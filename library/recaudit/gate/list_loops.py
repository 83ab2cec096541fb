"""The loop behind `gate.paired_lists`. Importing this loads Numba."""

import numpy as np

from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel


@kernel
def compare_lists(before: Ints, after: Ints, item_count: int, ordered: int) -> Ints:
    """Rows of: the two lengths, the items on both lists, and the swapped pairs of `ordered` of those."""
    counts = np.zeros((4, len(before)), np.int64)
    rank_of, kept = np.full(item_count, -1, np.int32), np.empty(before.shape[1], np.int32)
    for user in range(len(before)):
        for rank in range(after.shape[1]):
            if after[user, rank] >= 0:
                rank_of[after[user, rank]] = rank
                counts[1, user] += 1
        count, swapped = 0, 0
        for rank in range(before.shape[1]):
            item = before[user, rank]
            if item < 0:
                continue
            counts[0, user] += 1
            if rank_of[item] >= 0:
                kept[count] = rank_of[item]
                for earlier in range(count if count < ordered else 0):
                    swapped += kept[earlier] > kept[count]
                count += 1
        counts[2, user], counts[3, user] = count, swapped
        for rank in range(after.shape[1]):
            if after[user, rank] >= 0:
                rank_of[after[user, rank]] = -1
    return counts
