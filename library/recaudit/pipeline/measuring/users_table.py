"""A partition's rows of the per-user table."""

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Ints, row_sizes
from recaudit.data.lists import ListTable, flattened
from recaudit.data.products import sum_over
from recaudit.metrics.families.service import SHOWN_PREFIX
from recaudit.pipeline.planning.people import Counted, People
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX, HELD_OUT, HOLDOUT_SIZE, PROFILE_KEY
from recaudit.stats.groups import labelled

SEVERAL = "(several)"
"""The label of a user whose lists have different ones."""
# Programs may read a CSV by position, so these keep their order whatever the registry's.
LEADING_COLUMNS = ("gap_profile", "gap_recommended", "long_tail_share", "novelty", "liked_mix", "list_mix")
TRAILING_COLUMNS = (
    "served_share",
    "seen_share",
    "served_interests",
    "interests",
    "served_interest_pairs",
    "interest_pairs",
)
LAST_COLUMNS = ("list_fill",)


def users_table(people: People, lists: ListTable, everyone: Counted, values: pd.DataFrame) -> pa.Table:
    """Each user's latest list and values, a `group:KEY` for each group key, and a `column:NAME` for each
    column of the `users` input."""
    plan, rows, latest = people.plan, people.partition.users, everyone.latest
    users, own = lists.users[latest], _list_labels(people, lists, everyone)
    item_ids = plan.whole.audience.snapshot.item_ids
    columns = {"user_id": rows.user_ids[users]}
    if lists.items is not None:
        columns["items"] = coded_lists(*flattened(lists.items[latest]), item_ids)
    if plan.whole.audience.profiles:
        columns["profile_size"] = people.profile_sizes(lists)[latest]
    shown = [name for name in values if name.startswith(SHOWN_PREFIX)]
    leading, trailing, last = (
        [name for name in names if name in values]
        for names in (LEADING_COLUMNS, TRAILING_COLUMNS, LAST_COLUMNS)
    )
    columns |= {
        name: values[name] for name in (*leading, *values.columns.drop(leading + trailing + shown + last))
    }
    columns |= {f"{GROUP_PREFIX}{key}": labels for key, labels in {**everyone.groups.labels, **own}.items()}
    if everyone.groups.sample_order is not None:
        columns["sample_order"] = everyone.groups.sample_order
    columns |= {name: values[name] for name in trailing}
    for name, column in rows.users.items():
        columns[f"{COLUMN_PREFIX}{name}"] = own[name] if name in own else column.take(users)
    columns |= {name: values[name] for name in shown + last}
    if rows.ratings is not None and lists.items is not None:
        columns[PROFILE_KEY] = sum_over(rows.ratings, plan.item_keys)[users].astype(np.int64)
    if rows.holdout is not None and lists.items is not None:
        held = rows.holdout if np.array_equal(users, np.arange(len(rows.user_ids))) else rows.holdout[users]
        columns[HOLDOUT_SIZE] = row_sizes(held).astype(np.int64)
        columns[HELD_OUT] = coded_lists(held.indptr, held.indices, item_ids)
    return pa.table({name: _as_array(column) for name, column in columns.items()})


def _as_array(column: pa.Array | pd.Index | pd.Series | Ints) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return pa.array(column, None if column.dtype.kind in "fiu" else pa.large_string(), from_pandas=True)


def _list_labels(people: People, lists: ListTable, everyone: Counted) -> dict[str, pd.Series]:
    labels = {}
    for key, label in people.plan.labels.items():
        numbers = lists.labels[key][everyone.latest]
        if (owners := everyone.owners) is not None:
            numbers[owners[lists.labels[key] != numbers[owners]]] = len(label.names)
        labels[key] = labelled([*label.names, SEVERAL], numbers)
    return labels


def coded_lists(starts: Ints, items: Ints, item_ids: pd.Index) -> pa.Array:
    """Parquet stores ids by a dictionary too, so it is spared making one."""
    is_listed = np.zeros(len(item_ids), bool)
    is_listed[items] = True
    codes = (np.cumsum(is_listed, dtype=np.int32) - 1).take(items)
    names = pa.chunked_array(pa.array(item_ids[is_listed], pa.large_string())).combine_chunks()
    return pa.LargeListArray.from_arrays(starts, pa.DictionaryArray.from_arrays(codes, names, safe=False))
