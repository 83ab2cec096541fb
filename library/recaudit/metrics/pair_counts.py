"""Counts flagged pairs among each user's items."""

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints, Sparse, divide, row_sizes
from recaudit.core.kernels.compiling import kernel


def flagged_pair_share(sets: Sparse, upper_flags: Bools) -> Floats:
    sizes = row_sizes(sets).astype(np.int64)
    starts, items = sets.indptr.astype(np.int64), sets.indices.astype(np.int64)
    return divide(_count_flagged_pairs(starts, items, upper_flags), sizes * (sizes - 1) // 2)


@kernel
def _count_flagged_pairs(starts: Ints, items: Ints, upper_flags: Bools) -> Ints:
    counts = np.zeros(len(starts) - 1, np.int64)
    for user in range(len(counts)):
        for first in range(starts[user], starts[user + 1]):
            for second in range(first + 1, starts[user + 1]):
                counts[user] += upper_flags[
                    min(items[first], items[second]), max(items[first], items[second])
                ]
    return counts
