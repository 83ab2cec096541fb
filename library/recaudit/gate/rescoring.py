"""Scores the baseline's stored lists on a later audit's holdout."""

from dataclasses import replace

import numpy as np
from pyarrow import compute

from recaudit.core.arrays import Sparse
from recaudit.data.products import are_members
from recaudit.gate.user_table import Pairing, Part, UserTable
from recaudit.metrics.families.accuracy import Accuracy
from recaudit.metrics.registry import METRICS
from recaudit.report.outputs import HELD_OUT

ACCURACY = {name: metric for name, metric in METRICS.items() if isinstance(metric, Accuracy)}
ON_NEW_HOLDOUT = "This is against the baseline's lists, scored on this version's holdout."


def has_new_holdout(before: UserTable, after: UserTable) -> bool:
    """Whether the holdouts differ, and the tables allow the old lists to be scored on the new one."""
    old, new = (side.audit.digests("holdout") or side.audit.digests("ratings") for side in (before, after))
    # A row has only the latest of a user's several lists, while its values are means over all of them.
    has_several = any(
        "lists" in each.audit.report.data or each.audit.option("split_by") for each in (before, after)
    )
    has_columns = HELD_OUT in after.columns and {"items", *ACCURACY} <= set(before.columns)
    return has_columns and not has_several and old != new


class Rescored(Pairing):
    """The baseline's accuracy is that of its lists on the later holdout. Users who have left have none."""

    EXTRA_COLUMNS = ("items", HELD_OUT)

    def derived(self, part: Part) -> Part:
        lists, is_shared = part.lists, part.places >= 0
        held = part.after[HELD_OUT].combine_chunks()
        coded, width = held.flatten().dictionary_encode(), len(lists.ids)
        # Items that are on no list all take one further number.
        numbers = (
            compute.index_in(coded.dictionary.cast(lists.ids.type), lists.ids).fill_null(width).to_numpy()
        )
        sizes = compute.list_value_length(held).fill_null(0).to_numpy()
        items, rows = numbers[coded.indices.to_numpy()], part.places[is_shared]
        sets = Sparse(
            (np.ones(len(items), np.int8), items, np.append(0, np.cumsum(sizes))), (len(held), width + 1)
        )
        k = self.after.audit.option("k")
        hits, before = are_members(lists.before[:, :k], sets[rows]).astype(np.float64), part.before
        for name in ACCURACY.keys() & before.schema.names:
            values = np.full(len(before), np.nan)
            # Those who had no list were not served worse by it.
            values[is_shared] = np.where(
                lists.lengths[0] > 0, ACCURACY[name].score(hits, sizes[rows], k), np.nan
            )
            before = before.set_column(before.schema.get_field_index(name), name, [values])
        return replace(part, before=before)
