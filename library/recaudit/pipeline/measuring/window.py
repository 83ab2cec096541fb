"""What explains a failing window: each day's values, and the items on all of a group's lists."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Sparse
from recaudit.core.sums import Summed
from recaudit.data.lists import ListTable, as_matrix
from recaudit.metrics import summaries
from recaudit.metrics.section import by_owner
from recaudit.pipeline.planning.people import Counted
from recaudit.pipeline.planning.plan import Plan, View
from recaudit.report import outputs
from recaudit.report.schema import Report
from recaudit.stats.groups import GroupKey


@dataclass(frozen=True)
class WindowSums(Summed):
    days: dict[str, summaries.ByMetric] = field(default_factory=dict)
    places: dict[GroupKey, Sparse] = field(default_factory=dict)
    """A row with the number of lists that held each item."""


def days_of(plan: Plan, lists: ListTable) -> pd.DatetimeIndex:
    assert lists.times is not None
    times = pd.to_datetime(lists.times, unit="us", utc=True).tz_convert(plan.options.timezone)
    return times.tz_localize(None).floor("D")


def count_window(
    plan: Plan, lists: ListTable, columns: dict[str, Floats], views: dict[View, Counted]
) -> WindowSums:
    """`columns` have a value for each list."""
    assert lists.items is not None
    days = pd.Series(lists.users).groupby(days_of(plan, lists)).indices
    listed, sums = as_matrix(lists.items, len(plan.whole.audience.snapshot.item_ids)), WindowSums()
    for view, counted in views.items():
        owners, count = (
            np.arange(len(lists)) if counted.owners is None else counted.owners,
            len(counted.latest),
        )
        members = {
            group: users
            for group, users in counted.groups.members.items()
            if not (view.context and counted.groups.is_scope(group))
        }
        by_day = {}
        for day, rows in days.items():
            numbers, present = pd.factorize(owners[rows])
            place = np.full(count, -1)
            place[present] = np.arange(len(present))
            values = by_owner({name: column[rows] for name, column in columns.items()}, numbers, len(present))
            groups = {group: place[users][place[users] >= 0] for group, users in members.items()}
            by_day[f"{day:%Y-%m-%d}"] = summaries.count_columns(pd.DataFrame(values), groups)
        shown = Sparse((np.ones(len(lists)), (owners, np.arange(len(lists)))), (count, len(lists))) @ listed
        places = {
            group: Sparse(Sparse(np.ones((1, len(users)))) @ shown[users]) for group, users in members.items()
        }
        sums += WindowSums(by_day, places)
    return sums


def write_window(sums: WindowSums, report: Report, plan: Plan, folder: Path) -> None:
    """Groups under `min_group_size` are left out, on a day as in the whole."""
    least, item_ids = plan.options.min_group_size, plan.whole.audience.snapshot.item_ids
    numbers = {(): outputs.EVERYONE} | {
        tuple(entry.group.items()): number
        for number, entry in enumerate(report.groups)
        if entry.size >= least
    }
    days = [
        (day, numbers[tuple(row.group.items())], row.name, row.value, row.n)
        for day, counted in sorted(sums.days.items())
        for row in summaries.rows_of(counted, dict.fromkeys(numbers, least), least)
        if row.value is not None and row.n >= least
    ]
    pd.DataFrame(days, columns=["day", "group", "name", "value", "users"]).to_parquet(folder / outputs.DAYS)
    places = [
        pd.DataFrame({"group": numbers[group], "item_id": item_ids[row.indices], "places": row.data})
        for group, row in sums.places.items()
        if group in numbers
    ]
    pd.concat(places, ignore_index=True).to_parquet(folder / outputs.PLACES)
