"""Reads a window's own tables: on which days its rules fail, and what all of a group's lists held."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from recaudit.gate.audited import Audited
from recaudit.gate.cells.measures import measures_in
from recaudit.gate.judging.bounds import Bound, bounds_of
from recaudit.gate.paired_lists import count_items
from recaudit.gate.phrases import metric_label, users_named
from recaudit.gate.policy import Policy
from recaudit.gate.user_table import UserTable, label_columns, members_of
from recaudit.metrics.registry import METRICS
from recaudit.report import outputs
from recaudit.report.changes import ByDay, Day
from recaudit.report.rows import CATEGORY, Group
from recaudit.report.rules import Check
from recaudit.report.schema import Report
from recaudit.stats.search.moments import Moments, products

MOST_NAMED = 7


def places_of(audit: Audited, group: Group) -> tuple[int, Counter[str]] | None:
    """The group's users, and the lists of theirs that held each item. None if it is not of a window."""
    if (table := _table(audit, outputs.PLACES)) is None:
        return None
    if (number := _number_of(audit.report, group)) is None:
        users, places = 0, Counter[str]()
        for rows in _members(audit, group, [outputs.ALL_ITEMS]):
            listed = compute.list_flatten(rows[outputs.ALL_ITEMS]).cast(pa.large_string()).combine_chunks()
            coded, users = listed.dictionary_encode(), users + len(rows)
            places.update(count_items(coded.indices.to_numpy()[:, None], coded.dictionary))
        return (users, places) if users else None
    own, report = table[table["group"] == number], audit.report
    users = report.groups[number].size if group else report.data["users"]
    return users, Counter(dict(zip(own["item_id"], own["places"].astype(int), strict=True)))


def failures_by_day(current: Audited, judged: Report, policy: Policy) -> list[ByDay]:
    """For each failing metric, of the first failing group whose days are known."""
    if (table := _table(current, outputs.DAYS)) is None or table["day"].nunique() < 2:
        return []
    found: dict[str, ByDay] = {}
    for bound, rule in zip(bounds_of(judged, policy), judged.rules, strict=True):
        if rule.result != "fail" or rule.kind == "max_gap" or bound.of_arms or rule.metric in found:
            continue
        own = table[table["name"] == rule.metric]
        for check in (check for check in (rule, *rule.checks) if check.result == "fail"):
            declared = own[own["group"] == _number_of(judged, check.group)]
            rows = list(declared[["day", "value", "users"]].itertuples(index=False))
            if days := [
                Day(day=day, value=value, users=users, at_fault=_is_beyond(bound, check, value))
                for day, value, users in rows or _days_of_cell(current, rule.metric, check.group)
            ]:
                message = _message(rule.metric, check.group, days)
                found[rule.metric] = ByDay(metric=rule.metric, group=check.group, days=days, message=message)
                break
    return list(found.values())


def _members(audit: Audited, group: Group, columns: list[str]) -> Iterator[pa.Table]:
    """A cell's rows of the per-user table. Nothing if the table, or one of the columns, is not there."""
    if (table := UserTable.of(audit)) is None or not set(columns) <= set(table.columns):
        return
    labels = [name for key in group for name in label_columns(table.columns, key)]
    for batch in table.batches([*columns, *labels]):
        rows = pa.Table.from_batches([batch])
        yield rows.filter(members_of(rows, group) & table.uniform(rows))


def _days_of_cell(audit: Audited, metric: str, group: Group) -> list[tuple[str, float, int]]:
    """Each day's value and users, where those are at least `min_group_size`."""
    table, scope = UserTable.of(audit), {key: label for key, label in group.items() if key == CATEGORY}
    measures = [each for each in measures_in(table.columns if table else (), [metric]) if each.scope == scope]
    if not measures:
        return []
    columns, sums = [outputs.DAY_PREFIX + name for name in measures[0].columns], []
    cell = {key: label for key, label in group.items() if key not in scope}
    for rows in _members(audit, cell, [outputs.USER_DAYS, *columns]):
        days, *values = (compute.list_flatten(rows[name]) for name in (outputs.USER_DAYS, *columns))
        terms = products([[each.to_numpy() for each in values]], len(days))
        sums.append(pd.DataFrame(terms, index=days.cast(pa.string()).to_pylist()).groupby(level=0).sum())
    if not sums:
        return []
    by_day = pd.concat(sums).groupby(level=0).sum()
    moments, smallest = Moments.of(by_day.to_numpy()), audit.option("min_group_size")
    found = zip(by_day.index, measures[0].estimate(moments)[0], moments.users, strict=True)
    return [
        (day, value, int(users)) for day, value, users in found if users >= smallest and np.isfinite(value)
    ]


def _table(audit: Audited, name: str) -> pd.DataFrame | None:
    return (
        audit.table(name, lambda column: True)
        if audit.report.provenance.get("options", {}).get("window")
        else None
    )


def _number_of(report: Report, group: Group) -> int | None:
    numbers = (number for number, entry in enumerate(report.groups) if entry.group == group)
    return next(numbers, None) if group else outputs.EVERYONE


def _is_beyond(bound: Bound, check: Check, value: float) -> bool:
    ranged = (value,) * 3
    if bound.kind == "max_worsening" and check.before is not None:
        ranged = bound.worsening((check.before,) * 3, ranged, (value - check.before,) * 3)
    return bool(bound.excess(ranged)[0] > 0)


def _message(metric: str, group: Group, days: list[Day]) -> str:
    subject = metric_label(metric) + (f" for {users_named(group)}" if group else "")
    at_fault, others = ([day for day in days if day.at_fault == side] for side in (True, False))
    if not (at_fault and others):
        return f"{subject} is beyond its bound on {'every' if at_fault else 'no single'} day of the window."
    style = "z.2%" if METRICS[metric].is_share else "z.3f"
    named = ", ".join(f"{day.day} ({day.value:{style}})" for day in at_fault[:MOST_NAMED])
    more = f" and {len(at_fault) - MOST_NAMED} more" * (len(at_fault) > MOST_NAMED)
    low, high = (f"{end(day.value for day in others):{style}}" for end in (min, max))
    usual = low if low == high else f"{low} to {high}"
    return f"{subject} is beyond its bound on {named}{more}. On the other days it is {usual}."
