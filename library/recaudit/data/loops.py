"""Kernels of `products` and `profiles`: the client loads those and must not load Numba."""

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.kernels.compiling import kernel

FEW_COLUMNS = 64
"""Up to this many, looking at each is quicker than keeping a list of those touched."""


@kernel
def sum_categories(
    set_starts: Ints,
    items: Ints,
    item_starts: Ints,
    item_columns: Ints,
    width: int,
    starts: Ints,
    columns: Ints,
    counts: Floats,
    shares: Floats,
    squares: Floats,
    known: Floats,
) -> None:
    """Fills the arrays from `starts` on; see `CategorySums`."""
    totals, touched, filled = np.zeros((width, 3)), np.arange(width + 1), 0
    weights = 1 / np.arange(width + 1.0)
    lengths = np.sqrt(weights)
    for row in range(len(set_starts) - 1):
        found, labelled = 0 if width > FEW_COLUMNS else width, 0
        for place in range(np.uint64(set_starts[row]), np.uint64(set_starts[row + 1])):
            item = np.uint64(items[place])
            first, last = np.uint64(item_starts[item]), np.uint64(item_starts[item + np.uint64(1)])
            weight, length = weights[last - first], lengths[last - first]
            labelled += int(last > first)
            for entry in range(first, last):
                column = np.uint64(item_columns[entry])
                if width > FEW_COLUMNS and not totals[column, 0]:
                    touched[found] = column
                    found += 1
                totals[column, 0] += 1
                totals[column, 1] += weight
                totals[column, 2] += length
        scale, square = 1 / labelled, 0.0
        for number in range(found):
            # Written either way, and kept by moving on, which spares a branch that cannot be predicted.
            column, at = np.uint64(touched[number]), np.uint64(filled)
            count, weight, length = totals[column, 0], totals[column, 1], totals[column, 2]
            columns[at], counts[at], shares[at] = column, count, weight * scale
            square += length * length
            filled += count != 0
            totals[column, 0] = totals[column, 1] = totals[column, 2] = 0
        starts[row + 1], squares[row], known[row] = filled, square, labelled


@kernel
def mark_members(lists: Ints, starts: Ints, items: Ints, width: int) -> Bools:
    last_row, marks = np.full(width + 1, -1, np.int32), np.empty(lists.shape, np.bool_)
    for row in range(len(lists)):
        for item in items[starts[row] : starts[row + 1]]:
            last_row[np.uint64(item)] = row
        for rank in range(lists.shape[1]):
            marks[row, rank] = last_row[lists[row, rank]] == row
    return marks


@kernel
def divergences(
    starts: Ints,
    columns: Ints,
    shares: Floats,
    other_starts: Ints,
    other_columns: Ints,
    other_shares: Floats,
    width: int,
) -> Floats:
    """A share that only one side has adds half of itself, and so needs no logarithm."""
    found, unmet = np.empty(len(starts) - 1), np.zeros(width)
    for row in range(len(found)):
        own, alone, shared = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), 0.0, 0.0
        for entry in own:
            unmet[np.uint64(columns[entry])] = shares[entry]
        for entry in range(np.uint64(other_starts[row]), np.uint64(other_starts[row + 1])):
            column, theirs = np.uint64(other_columns[entry]), other_shares[entry]
            ours, unmet[column] = unmet[column], 0.0
            if ours:
                scale = 2 / (ours + theirs)
                shared += ours * np.log(ours * scale) + theirs * np.log(theirs * scale)
            else:
                alone += theirs
        for entry in own:
            column = np.uint64(columns[entry])
            alone, unmet[column] = alone + unmet[column], 0.0
        found[row] = (alone + shared / np.log(2.0)) / 2
    return found


@kernel
def at_least(starts: Ints, items: Ints, values: Floats, lowest: Floats) -> tuple[Ints, Ints]:
    kept_starts, kept, count = np.zeros_like(starts), np.empty_like(items), 0
    for user in range(len(lowest)):
        for entry in range(starts[user], starts[user + 1]):
            kept[count] = items[entry]
            count += values[entry] >= lowest[user]
        kept_starts[user + 1] = count
    return kept_starts, kept[:count]
