"""Reads a window's own tables: on which days its rules fail, and what all of a group's lists held."""

from collections import Counter

import pandas as pd

from recaudit.gate.audited import Audited
from recaudit.gate.judging.bounds import Bound, bounds_of
from recaudit.gate.phrases import metric_label, users_named
from recaudit.gate.policy import Policy
from recaudit.report import outputs
from recaudit.report.changes import ByDay, Day
from recaudit.report.rows import Group
from recaudit.report.rules import Check
from recaudit.report.schema import Report

MOST_NAMED = 7


def places_of(audit: Audited, group: Group) -> tuple[int, Counter[str]] | None:
    """The group's users, and the lists of theirs that held each item. None for a cell or another audit."""
    if (number := _number_of(audit.report, group)) is None or (
        table := _table(audit, outputs.PLACES)
    ) is None:
        return None
    own, report = table[table["group"] == number], audit.report
    users = report.groups[number].size if group else report.data["users"]
    return users, Counter(dict(zip(own["item_id"], own["places"].astype(int), strict=True)))


def failures_by_day(current: Audited, judged: Report, policy: Policy) -> list[ByDay]:
    """For each failing metric, of the first failing group that the report has rows for."""
    if (table := _table(current, outputs.DAYS)) is None or table["day"].nunique() < 2:
        return []
    found: dict[str, ByDay] = {}
    for bound, rule in zip(bounds_of(judged, policy), judged.rules, strict=True):
        if rule.result != "fail" or rule.kind == "max_gap" or bound.of_arms or rule.metric in found:
            continue
        own = table[table["name"] == rule.metric]
        for check in (check for check in (rule, *rule.checks) if check.result == "fail"):
            if len(rows := own[own["group"] == _number_of(judged, check.group)]):
                days = [
                    Day(day=day, value=value, users=users, at_fault=_is_beyond(bound, check, value))
                    for day, value, users in rows[["day", "value", "users"]].itertuples(index=False)
                ]
                message = _message(rule.metric, check.group, days)
                found[rule.metric] = ByDay(metric=rule.metric, group=check.group, days=days, message=message)
                break
    return list(found.values())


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
    named = ", ".join(f"{day.day} ({day.value:z.3f})" for day in at_fault[:MOST_NAMED])
    more = f" and {len(at_fault) - MOST_NAMED} more" * (len(at_fault) > MOST_NAMED)
    low, high = (f"{end(day.value for day in others):z.3f}" for end in (min, max))
    usual = low if low == high else f"{low} to {high}"
    return f"{subject} is beyond its bound on {named}{more}. On the other days it is {usual}."
