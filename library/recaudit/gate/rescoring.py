"""Scores the baseline's stored lists on a later audit's holdout."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import compute

from recaudit.core.arrays import Ints, Sparse, row_sizes
from recaudit.data.products import are_members
from recaudit.gate.paired_lists import numbered
from recaudit.gate.user_table import Pairing, Part, UserTable
from recaudit.metrics.families.accuracy import Accuracy
from recaudit.metrics.registry import METRICS
from recaudit.metrics.section import by_owner
from recaudit.report.outputs import ALL_ITEMS, HELD_OUT, LIST_LENGTHS

ACCURACY = {name: metric for name, metric in METRICS.items() if isinstance(metric, Accuracy)}
ON_NEW_HOLDOUT = "This is against the baseline's lists, scored on this version's holdout."


def has_new_holdout(before: UserTable, after: UserTable) -> bool:
    """Whether the holdouts differ, and the tables allow the old lists to be scored on the new one."""
    old, new = (side.audit.digests("holdout") or side.audit.digests("ratings") for side in (before, after))
    stored = {ALL_ITEMS} if _has_several(before) or _has_several(after) else {"items"}
    return (
        old != new
        and {HELD_OUT, *stored} <= set(after.columns)
        and {*stored, *ACCURACY} <= set(before.columns)
    )


def _has_several(table: UserTable) -> bool:
    """If so, `items` has only the latest of a user's lists, while their values are means over all of them."""
    return bool("lists" in table.audit.report.data or table.audit.option("split_by"))


class Rescored(Pairing):
    """The baseline's accuracy is that of its lists on the later holdout. Users who have left have none."""

    EXTRA_COLUMNS = ("items", ALL_ITEMS, LIST_LENGTHS, HELD_OUT)

    def derived(self, part: Part) -> Part:
        held, k = part.after[HELD_OUT].combine_chunks(), self.after.audit.option("k")
        if not _has_several(self.after) and not _has_several(self.before):
            rows, lists = np.flatnonzero(part.places >= 0), part.lists
            sets = _held_out(held, lists.ids)[part.places[rows]]
            return replace(part, before=_scored(part.before, rows, lists.before, sets, k, True))
        # A segment may have a holdout of its own, and only the user's whole one is kept. Both sides use it.
        (before, old_rows), (after, new_rows) = _each_list(part.before), _each_list(part.after)
        ids, (old, new) = numbered(before, after)
        sets, is_shared = _held_out(held, ids), part.places[old_rows] >= 0
        old, old_rows = old[is_shared], old_rows[is_shared]
        return replace(
            part,
            before=_scored(part.before, old_rows, old, sets[part.places[old_rows]], k, True),
            after=_scored(part.after, new_rows, new, sets[new_rows], k, False),
        )


def _each_list(users: pa.Table) -> tuple[pa.ChunkedArray, Ints]:
    """Every list, and its user's row."""
    lengths = users[LIST_LENGTHS].combine_chunks()
    starts = np.append(0, np.cumsum(lengths.flatten().to_numpy()))
    lists = pa.LargeListArray.from_arrays(starts, users[ALL_ITEMS].combine_chunks().flatten())
    return pa.chunked_array([lists]), compute.list_parent_indices(lengths).to_numpy()


def _held_out(held: pa.Array, ids: pa.Array) -> Sparse:
    """Users × ids. Items that are on no list all take one further number."""
    coded = held.flatten().dictionary_encode()
    numbers = compute.index_in(coded.dictionary.cast(ids.type), ids).fill_null(len(ids)).to_numpy()
    starts = np.append(0, np.cumsum(compute.list_value_length(held).fill_null(0).to_numpy()))
    items = numbers[coded.indices.to_numpy()]
    return Sparse((np.ones(len(items), np.int8), items, starts), (len(held), len(ids) + 1))


def _scored(users: pa.Table, rows: Ints, lists: Ints, held: Sparse, k: int, is_baseline: bool) -> pa.Table:
    """`users` with the mean accuracy of their lists. Each list has a row of `users`, and one of `held`."""
    sizes, hits = row_sizes(held), are_members(lists[:, :k], held).astype(np.float64)
    # Those who had no list were not served worse by it.
    is_counted = lists[:, 0] >= 0 if is_baseline else True
    names = ACCURACY.keys() & users.schema.names
    scores = {name: np.where(is_counted, ACCURACY[name].score(hits, sizes, k), np.nan) for name in names}
    for name, values in by_owner(scores, rows, len(users)).items():
        users = users.set_column(users.schema.get_field_index(name), name, [values])
    return users
