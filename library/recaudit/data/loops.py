"""Kernels of `products` and `profiles`: the client loads those and must not load Numba."""

import numpy as np

from recaudit.core.arrays import Bools, Floats, Ints
from recaudit.core.kernels import simd
from recaudit.core.kernels.compiling import kernel

FEW_COLUMNS = 64
"""Up to this many, looking at each is quicker than keeping a list of those touched."""
AHEAD = 16
"""Entries, of which the memory is asked for early."""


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
    totals, touched, filled = np.zeros((width, 4)), np.arange(width + 1), 0
    # What an item with so many categories adds to each: a count, a weight and a length, in one vector.
    terms, end = np.zeros((width + 1, 4)), set_starts[-1] - 1
    for size in range(1, width + 1):
        terms[size, 0], terms[size, 1], terms[size, 2] = 1, 1 / size, np.sqrt(1 / size)
    for row in range(len(set_starts) - 1):
        found, labelled = 0 if width > FEW_COLUMNS else width, 0
        for place in range(set_starts[row], set_starts[row + 1]):
            later, soon = min(place + AHEAD, end), min(place + AHEAD // 2, end)
            simd.prefetch(item_starts, simd.element(items, later))
            simd.prefetch(item_columns, simd.element(item_starts, simd.element(items, soon)))
            item = simd.element(items, place)
            first, last = simd.element(item_starts, item), simd.element(item_starts, item + 1)
            term = simd.load(terms, 4 * (last - first), 4)
            labelled += int(last > first)
            for entry in range(first, last):
                own = simd.element(item_columns, entry)
                if width > FEW_COLUMNS and not totals[own, 0]:
                    touched[found] = own
                    found += 1
                simd.store(totals, 4 * own, simd.multiply_add(term, 1.0, simd.load(totals, 4 * own, 4)))
        scale, square = 1 / labelled, 0.0
        for number in range(found):
            # Written either way, and kept by moving on, which spares a branch that cannot be predicted.
            column, at = np.uint64(touched[number]), np.uint64(filled)
            count, weight, length = totals[column, 0], totals[column, 1], totals[column, 2]
            columns[at], counts[at], shares[at] = column, count, weight * scale
            square += length * length
            filled += count != 0
            simd.store(totals, 4 * touched[number], simd.zeros(totals, 4))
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
def count_shared(starts: Ints, items: Ints, other_starts: Ints, other_items: Ints) -> int:
    shared = 0
    for row in range(len(starts) - 1):
        others = other_items[other_starts[row] : other_starts[row + 1]]
        for item in items[starts[row] : starts[row + 1]]:
            place = np.searchsorted(others, item)
            shared += place < len(others) and others[place] == item
    return shared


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
def at_least(starts: Ints, items: Ints, values: Floats, threshold: float, kept: Ints) -> Ints:
    """Fills `kept` with items, and returns each user's start there. NaN stands for each user's mean."""
    kept_starts, count = np.zeros_like(starts), np.uint64(0)
    for user in range(len(starts) - 1):
        entries, lowest = range(np.uint64(starts[user]), np.uint64(starts[user + 1])), threshold
        if np.isnan(threshold):
            total = 0.0
            for entry in entries:
                total += values[entry]
            mean = total / (starts[user + 1] - starts[user])
            # A rating equal to the mean is liked, even when the mean was rounded up.
            lowest = mean - 1e-12 * abs(mean)
        for entry in entries:
            kept[count] = items[entry]
            count += np.uint64(values[entry] >= lowest)
        kept_starts[user + 1] = count
    return kept_starts


@kernel
def sum_rows(starts: Ints, items: Ints, values: Floats) -> Floats:
    sums = np.empty(len(starts) - 1)
    for row in range(len(sums)):
        total = 0.0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += values[np.uint64(items[entry])]
        sums[row] = total
    return sums


@kernel
def count_items(items: Ints, width: int) -> Ints:
    counts = np.zeros(width, np.int64)
    for item in items:
        counts[np.uint64(item)] += 1
    return counts


@kernel
def count_pairs(starts: Ints, items: Ints, places: Ints, width: int) -> Ints:
    """`places` numbers some items from 0 to `width`, and has −1 for the rest. A pair is on either side."""
    counts, longest = np.zeros((width, width), np.int32), 0
    for row in range(len(starts) - 1):
        longest = max(longest, starts[row + 1] - starts[row])
    found = np.empty(longest, np.uint32)
    for row in range(len(starts) - 1):
        size = np.uint64(0)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            found[size] = place = places[np.uint64(items[entry])]
            size += np.uint64(place >= 0)
        for first in range(size):
            for second in range(first):
                counts[found[first], found[second]] += 1
    return counts


@kernel
def multiply_pairs(starts: Ints, columns: Ints, values: Ints, width: int) -> Ints:
    sums = np.zeros((width, width), np.int64)
    for row in range(len(starts) - 1):
        entries = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))
        for first in entries:
            for second in entries:
                sums[np.uint64(columns[first]), np.uint64(columns[second])] += values[first] * values[second]
    return sums


@kernel
def keep_entries(
    starts: Ints,
    columns: Ints,
    counts: Floats,
    fewest: Floats,
    shown_starts: Ints,
    shown_columns: Ints,
    width: int,
) -> tuple[Ints, Ints, Bools]:
    """The entries with at least their row's `fewest`: rows' starts, entries, and whether each is shown."""
    held_starts, held, count = np.zeros_like(starts), np.empty(len(columns), np.int32), 0
    is_shown, last_row = np.empty(len(columns), np.bool_), np.full(width, -1, np.int32)
    for row in range(len(fewest)):
        for entry in range(np.uint64(shown_starts[row]), np.uint64(shown_starts[row + 1])):
            last_row[np.uint64(shown_columns[entry])] = row
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            held[np.uint64(count)] = entry
            is_shown[np.uint64(count)] = last_row[np.uint64(columns[entry])] == row
            count += counts[entry] >= fewest[row]
        held_starts[row + 1] = count
    return held_starts, held[:count], is_shown[:count]


@kernel
def blank_repeats(lists: Ints, width: int) -> int:
    """Keeps the first of an item's places in a list, and counts the others."""
    last_row, repeats = np.full(width, -1, np.int32), 0
    for row in range(len(lists)):
        for rank in range(lists.shape[1]):
            item = lists[row, rank]
            if item >= 0:
                if last_row[item] == row:
                    lists[row, rank] = -1
                    repeats += 1
                last_row[item] = row
    return repeats


@kernel
def weigh_items(lists: Ints, by_rank: Floats, width: int) -> tuple[Ints, Floats]:
    """For each item, its places on the lists and the sum of their weights."""
    counts, weights = np.zeros(width, np.int64), np.zeros(width)
    for row in range(len(lists)):
        for rank in range(lists.shape[1]):
            item = lists[row, rank]
            if item >= 0:
                counts[item] += 1
                weights[item] += by_rank[rank]
    return counts, weights
