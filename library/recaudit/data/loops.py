"""Kernels of `products` and `profiles`: the client loads those and must not load Numba."""

import numpy as np

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.compiling import kernel


@kernel
def sum_rows(
    set_starts: Ints,
    items: Ints,
    item_starts: Ints,
    item_columns: Ints,
    values: Floats,
    width: int,
    starts: Ints,
    columns: Ints,
    sums: Floats,
) -> None:
    totals, filled = np.zeros(width), 0
    for row in range(len(set_starts) - 1):
        for item in items[set_starts[row] : set_starts[row + 1]]:
            for entry in range(np.uint64(item_starts[item]), np.uint64(item_starts[item + 1])):
                totals[np.uint64(item_columns[entry])] += values[entry]
        for column in range(width):
            # Written either way, and kept by moving on, which spares a branch that cannot be predicted.
            columns[filled], sums[filled] = column, totals[column]
            filled += totals[column] != 0
            totals[column] = 0
        starts[row + 1] = filled


@kernel
def at_least(starts: Ints, items: Ints, values: Floats, lowest: Floats) -> tuple[Ints, Ints]:
    kept_starts, kept, count = np.zeros_like(starts), np.empty_like(items), 0
    for user in range(len(lowest)):
        for entry in range(starts[user], starts[user + 1]):
            kept[count] = items[entry]
            count += values[entry] >= lowest[user]
        kept_starts[user + 1] = count
    return kept_starts, kept[:count]
