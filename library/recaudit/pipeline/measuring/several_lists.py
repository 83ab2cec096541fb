"""Columns of the per-user table for users with several lists, of which `items` has only the latest."""

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Floats, Ints
from recaudit.data.lists import ListTable, flattened
from recaudit.metrics.section import by_owner
from recaudit.pipeline.measuring.users_table import coded_lists
from recaudit.pipeline.measuring.window import days_of
from recaudit.pipeline.planning.people import Counted
from recaudit.pipeline.planning.plan import Plan
from recaudit.report.outputs import ALL_ITEMS, DAY_PREFIX, HELD_OUT, LIST_LENGTHS, USER_DAYS


def with_every_list(
    table: pa.Table, plan: Plan, lists: ListTable, everyone: Counted, values: dict[str, Floats]
) -> pa.Table:
    """Only where they are read: to explain a window, and to score old lists on a new holdout.

    `values` have an entry for each list.
    """
    has_several = plan.whole.audience.is_log or plan.options.split_by
    if lists.items is None or not (plan.options.window or (has_several and HELD_OUT in table.schema.names)):
        return table
    owners = np.arange(len(lists)) if everyone.owners is None else everyone.owners
    places, items = flattened(lists.items[np.argsort(owners, kind="stable")])
    starts = _starts(owners, len(table))
    columns = {
        ALL_ITEMS: coded_lists(places[starts], items, plan.whole.audience.snapshot.item_ids),
        LIST_LENGTHS: pa.LargeListArray.from_arrays(starts, np.diff(places).astype(np.int32)),
    }
    if plan.options.window:
        columns |= _by_day(days_of(plan, lists), owners, len(table), values)
    for name, column in columns.items():
        table = table.append_column(name, column)
    return table


def _by_day(
    times: pd.DatetimeIndex, owners: Ints, users: int, values: dict[str, Floats]
) -> dict[str, pa.Array]:
    numbers, days = pd.factorize(times, sort=True)
    pairs, of_lists = np.unique(owners.astype(np.int64) * len(days) + numbers, return_inverse=True)
    starts = _starts(pairs // len(days), users)
    columns = {USER_DAYS: coded_lists(starts, pairs % len(days), days.strftime("%Y-%m-%d"))}
    for name, column in by_owner(values, of_lists, len(pairs)).items():
        short = pa.array(column.astype(np.float32), from_pandas=True)
        columns[DAY_PREFIX + name] = pa.LargeListArray.from_arrays(starts, short)
    return columns


def _starts(owners: Ints, users: int) -> Ints:
    return np.append(0, np.cumsum(np.bincount(owners, minlength=users)))
