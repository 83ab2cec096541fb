"""Puts a partition's stretches of rows together into lists."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Bools, Ints
from recaudit.core.kernels.compiling import kernel
from recaudit.inputs.columns.log_values import mixed

DROPS = ("padding", "past_k", "unknown_items", "duplicate_list_items")


@dataclass(frozen=True)
class ServedLists:
    items: Ints
    """Lists × positions, with −1 for none."""
    clicks: Ints
    heads: Ints
    """For each list, one of its stretches."""
    dropped: dict[str, int]
    parted: int
    """Lists that were made because a position was taken."""


def served_lists(
    rows: pa.Table, who: list[Ints], numbers: Ints, offered: Bools, segments: Ints, lowest: int | None, k: int
) -> ServedLists:
    """`who` are the stretches' users and labels, and `offered` is segments × items.

    `numbers` turn the log's items into the audit's. With no `lowest` position, rows are in order.
    """
    keys = rows["key"].to_numpy()
    for codes in who:
        keys = mixed(keys, codes)
    lists = pd.factorize(keys)[0]
    items, marks = (rows[name].combine_chunks() for name in ("items", "marks"))
    starts = items.offsets.to_numpy().astype(np.int64)
    matrix, clicks, heads, dropped = _fill(
        np.argsort(lists, kind="stable"),
        lists,
        starts - starts[0],
        np.append(numbers, -1).astype(np.int32)[items.flatten().to_numpy()],
        np.array(marks.flatten(), np.int32),
        offered,
        segments.astype(np.int64),
        -1 if lowest is None else lowest,
        k,
    )
    filled = (matrix >= 0).any(axis=1)
    counts = dict(zip(DROPS, dropped.tolist(), strict=False))
    if filled.all():
        return ServedLists(matrix, clicks, heads, counts, int(dropped[-1]))
    return ServedLists(matrix[filled], clicks[filled], heads[filled], counts, int(dropped[-1]))


@kernel
def _fill(
    order: Ints,
    lists: Ints,
    starts: Ints,
    items: Ints,
    marks: Ints,
    offered: Bools,
    segments: Ints,
    lowest: int,
    k: int,
) -> tuple[Ints, Ints, Ints, Ints]:
    """Two items at one position were in two lists, so the second goes to a further list of that key."""
    row_of, heads = np.full(len(items), -1, np.int32), np.empty(len(items), np.int32)
    dropped, depths = np.zeros(5, np.int64), np.zeros(k, np.int64)
    last_entry = np.full(offered.shape[1], -1, np.int64)
    current, first, count, seen, width = -1, 0, 0, 0, 1
    for stretch in order:
        if lists[stretch] != current:
            current, first, seen = lists[stretch], count, 0
            depths[:width] = 0
        for entry in range(starts[stretch], starts[stretch + 1]):
            item, slot = items[entry], seen if lowest < 0 else (marks[entry] >> 1) - lowest
            seen += 1
            if item < 0:
                dropped[0] += 1
            elif slot >= k:
                dropped[1] += 1
            elif not offered[segments[stretch], item]:
                dropped[2] += 1
            else:
                row, twin = first + depths[slot], last_entry[item]
                if twin >= 0 and row_of[twin] >= first and (row_of[twin] == row or marks[twin] >> 1 == slot):
                    marks[twin] |= marks[entry] & 1
                    dropped[3] += 1
                    seen -= 1
                    continue
                if row == count:
                    heads[row], count = stretch, count + 1
                    dropped[4] += row > first
                row_of[entry], last_entry[item], marks[entry] = row, entry, slot << 1 | marks[entry] & 1
                depths[slot], width = depths[slot] + 1, max(width, slot + 1)
    matrix, clicks = np.full((count, width), -1, np.int32), np.zeros(count, np.int32)
    for entry, place in enumerate(row_of):
        if place >= 0:
            matrix[place, marks[entry] >> 1] = items[entry]
            clicks[place] += marks[entry] & 1
    return matrix, clicks, heads[:count].copy(), dropped
