"""Puts a partition's stretches of rows together into lists."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from recaudit.core.arrays import Bools, Ints
from recaudit.core.kernels.compiling import kernel
from recaudit.inputs.alignment.lists import REPEATED
from recaudit.inputs.columns.log_values import Keys
from recaudit.inputs.reading import Reading

PADDING, PAST_K, TWICE, PARTED = range(4)


@dataclass(frozen=True)
class ServedLists:
    items: Ints
    """Lists × positions, with −1 for none."""
    clicked: Bools
    heads: Ints
    """For each list, one of its stretches."""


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
    order, first = np.argsort(lists, kind="stable"), -1 if lowest is None else lowest
    matrix, clicked, heads, counts = _fill(order, lists, starts, items, marks, item_count, first, k)
    reading.drop("padding", counts[PADDING])
    reading.drop("past_k", counts[PAST_K])
    reading.drop("duplicate_list_items", counts[TWICE], REPEATED)
    message = "Different items had the same position in one list, so they were read as separate lists."
    reading.warn("tied_positions", counts[PARTED], message)
    return ServedLists(matrix, clicked, heads)


@kernel
def _fill(
    order: Ints, lists: Ints, starts: Ints, items: Ints, marks: Ints, item_count: int, lowest: int, k: int
) -> tuple[Ints, Bools, Ints, Ints]:
    """Two items at one position were in two lists, so the second goes to a further list of that key.

    A request that holds nothing is an empty list. One that holds only later positions is no list.
    """
    row_of, heads = np.full(len(items), -1, np.int32), np.empty(len(items) + len(order), np.int32)
    counts, depths = np.zeros(4, np.int64), np.zeros(k, np.int64)
    last_entry = np.full(item_count, -1, np.int32)
    first, count, seen, width, has_items = 0, 0, 0, 1, False
    for place, stretch in enumerate(order):
        for entry in range(starts[stretch], starts[stretch + 1]):
            item, slot = items[entry], seen if lowest < 0 else (marks[entry] >> 1) - lowest
            seen, has_items = seen + 1, has_items or item >= 0
            if item < 0 or slot >= k:
                counts[PADDING if item < 0 else PAST_K] += 1
                continue
            row, twin = first + depths[slot], last_entry[item]
            if twin >= 0 and row_of[twin] >= first and (lowest < 0 or marks[twin] >> 1 == slot):
                marks[twin] |= marks[entry] & 1
                counts[TWICE], seen = counts[TWICE] + 1, seen - 1
                continue
            if row == count:
                heads[row], count = stretch, count + 1
                counts[PARTED] += row > first
            row_of[entry], last_entry[item], marks[entry] = row, entry, slot << 1 | marks[entry] & 1
            depths[slot], width = depths[slot] + 1, max(width, slot + 1)
        if place + 1 == len(order) or lists[order[place + 1]] != lists[stretch]:
            if not has_items:
                heads[count], count = stretch, count + 1
            first, seen, has_items = count, 0, False
            depths[:width] = 0
    matrix, clicked = np.full((count, width), -1, np.int32), np.zeros((count, width), np.bool_)
    for entry, row in enumerate(row_of):
        if row >= 0:
            matrix[row, marks[entry] >> 1], clicked[row, marks[entry] >> 1] = items[entry], marks[entry] & 1
    return matrix, clicked, heads[:count].copy(), counts
