"""Puts a partition's stretches of rows together into lists."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recaudit.core.arrays import Ints
from recaudit.core.kernels.compiling import kernel
from recaudit.inputs.alignment.lists import REPEATED
from recaudit.inputs.columns.log_values import Keys
from recaudit.inputs.reading import Reading

PADDING, PAST_K, TWICE, PARTED = range(4)


@dataclass(frozen=True)
class ServedLists:
    items: Ints
    """Lists × positions, with −1 for none."""
    clicks: Ints
    impressions: Ints
    """These two count every position, also past `k`."""
    heads: Ints
    """For each list, one of its stretches."""
    repeats: int


def served_lists(
    keys: Keys,
    starts: Ints,
    items: Ints,
    marks: Ints,
    item_count: int,
    lowest: int | None,
    k: int,
    reading: Reading,
) -> ServedLists:
    """Stretches with one key are one list. A mark is twice an entry's position, and 1 more if it was clicked.

    With no `lowest` position, entries are in the order that they were served in.
    """
    lists = pd.factorize(keys)[0]
    order, firsts = np.argsort(lists, kind="stable"), np.full(len(lists), -1 if lowest is None else lowest)
    if lowest == 0:
        firsts = _first_positions(lists, starts, marks)
    matrix, clicks, shown, heads, counts = _fill(order, lists, starts, items, marks, item_count, firsts, k)
    reading.drop("padding", counts[PADDING])
    reading.drop("past_k", counts[PAST_K])
    reading.drop("duplicate_list_items", counts[TWICE], REPEATED)
    message = "Different items had the same position in one list, so they were read as separate lists."
    reading.warn("tied_positions", counts[PARTED], message)
    return ServedLists(matrix, clicks, shown, heads, int(counts[TWICE]))


@kernel
def _first_positions(lists: Ints, starts: Ints, marks: Ints) -> Ints:
    """One arm or app may count from 0 and another from 1. A list of one entry cannot show which."""
    lowest, sizes = np.full(len(lists), 2, np.int64), np.zeros(len(lists), np.int64)
    for stretch, own in enumerate(lists):
        sizes[own] += starts[stretch + 1] - starts[stretch]
        for entry in range(starts[stretch], starts[stretch + 1]):
            if lowest[own] == 0:
                break
            lowest[own] = min(lowest[own], marks[entry] >> 1)
    for own in range(len(lists)):
        lowest[own] = 1 if lowest[own] == 1 and sizes[own] > 1 else 0
    return lowest


@kernel
def _fill(
    order: Ints, lists: Ints, starts: Ints, items: Ints, marks: Ints, item_count: int, firsts: Ints, k: int
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Two items at one position were in two lists, so the second goes to a further list of that key.

    A request that holds nothing within `k` is an empty list.
    """
    row_of, heads = np.full(len(items), -1, np.int32), np.empty(len(items) + len(order), np.int32)
    counts, depths = np.zeros(4, np.int64), np.zeros(k, np.int64)
    last_entry, last_row = np.full(item_count, -1, np.int32), np.full(item_count, -1, np.int32)
    first, count, seen, width = 0, 0, 0, 1
    for place, stretch in enumerate(order):
        lowest = firsts[lists[stretch]]
        if count == first:
            heads[count], count = stretch, count + 1
        for entry in range(starts[stretch], starts[stretch + 1]):
            item, slot = items[entry], seen if lowest < 0 else (marks[entry] >> 1) - lowest
            seen += 1
            if item < 0:
                counts[PADDING] += 1
                continue
            twin = last_entry[item]
            if last_row[item] >= first and (lowest < 0 or marks[twin] >> 1 == slot):
                marks[twin] |= marks[entry] & 1
                counts[TWICE], seen = counts[TWICE] + 1, seen - 1
                continue
            row = first
            if slot < k:
                row += depths[slot]
                depths[slot], width = depths[slot] + 1, max(width, slot + 1)
            else:
                counts[PAST_K] += 1
            if row == count:
                heads[row], count = stretch, count + 1
                counts[PARTED] += 1
            last_entry[item], last_row[item] = entry, row
            row_of[entry], marks[entry] = row, slot << 1 | marks[entry] & 1
        if place + 1 == len(order) or lists[order[place + 1]] != lists[stretch]:
            first, seen = count, 0
            depths[:width] = 0
    matrix = np.full((count, width), -1, np.int32)
    clicks, shown = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for entry, own in enumerate(row_of):
        if own >= 0:
            clicks[own] += marks[entry] & 1
            shown[own] += 1
            if marks[entry] >> 1 < k:
                matrix[own, marks[entry] >> 1] = items[entry]
    return matrix, clicks, shown, heads[:count].copy(), counts
