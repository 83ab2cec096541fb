"""Checks of the groups that the report has rows for."""

from collections.abc import Sequence

from recaudit.gate.judging.bounds import Bound, Ranged
from recaudit.gate.judging.gaps import gap_check
from recaudit.gate.judging.searched import Found
from recaudit.gate.phrases import group_name
from recaudit.gate.policy import Rule, selects
from recaudit.metrics.registry import METRICS, widened
from recaudit.report.changes import BlindSpot, Change
from recaudit.report.rows import Interval, MetricRow, scope_of
from recaudit.report.rules import Check
from recaudit.report.schema import Report
from recaudit.stats import intervals

ONE_USER = "One user is too few to judge."
ON_EVERYONE = "This is on all users, with those who are new or have lost their list."


def declared_tests(bound: Bound) -> int:
    """How many chances the bound has to fail by sampling error."""
    tested: Sequence[MetricRow | Change] = bound.rows
    if bound.kind == "max_worsening":
        tested = bound.among(bound.comparison.changes + bound.comparison.everyone) if bound.comparison else []
    return sum(row.interval is not None for row in tested)


def declared_checks(bound: Bound, report: Report, tail: float, found: Found) -> list[Check]:
    if not bound.rows:
        return [] if found.cells else [_absent(bound.rule, report)]
    if bound.kind == "max_gap":
        return _gap_checks(bound, tail)
    if bound.kind != "max_worsening":
        return [
            _unmeasured(bound, row)
            or bound.check(row.value or 0.0, widened(row, tail), group=row.group, users=_users(row))
            for row in bound.rows
        ]
    if bound.comparison is None:
        reason = f"There is no {'anchor' if bound.drift else 'baseline'} yet."
        return [
            _unmeasured(bound, row) or Check(result="not_judged", group=row.group, reason=reason)
            for row in bound.rows
        ]
    checks = [_change_check(bound, change, tail) for change in bound.among(bound.comparison.changes)]
    if bound.of_arms:
        return checks or [bound.unsure("No arm has these groups to compare with the control's.")]
    # Many new users with short profiles move a whole report by themselves. The search allows for that.
    if found.has_new_users:
        return checks
    failed = [(check.group, check.waived) for check in checks if check.result == "fail"]
    wider = (_change_check(bound, change, tail) for change in bound.among(bound.comparison.everyone))
    return checks + [
        check.model_copy(update={"reason": ON_EVERYONE})
        for check in wider
        if check.result == "fail"
        and not any(each in failed for each in ((check.group, None), (check.group, check.waived)))
    ]


def blind_checks(bound: Bound, report: Report) -> list[Check]:
    spots = report.comparison.blind_spots if report.comparison else []
    return [
        Check(result="inconclusive", group=spot.group if spot.cause == "users" else {}, reason=spot.message)
        for spot in spots
        if _blinds(spot, bound.rule)
    ]


def _blinds(spot: BlindSpot, rule: Rule) -> bool:
    if spot.metric != rule.metric and (spot.metric or METRICS[rule.metric].subject != "users"):
        return False
    if spot.cause == "search":
        return bool(rule.search)
    if spot.cause == "users":
        # Those who are gone are missing from every other group that they were in, too.
        return all(spot.group.get(key, label) == label for key, label in rule.group.items())
    if spot.cause == "grouping" and rule.group:
        return set(rule.group) == set(spot.group) and scope_of(rule.group) == scope_of(spot.group)
    return spot.cause == "metric" or selects(rule.each, rule.group, spot.group)


def _users(row: MetricRow | Change) -> int | None:
    return row.n if row.subject == "users" else None


def _unmeasured(bound: Bound, row: MetricRow) -> Check | None:
    if row.withheld:
        return Check(result="not_judged", group=row.group, reason=row.reason)
    if row.value is None:
        return _no_value(bound, row)
    if row.subject == "users" and row.n < 2:
        return bound.unsure(ONE_USER, group=row.group, value=row.value)
    return None


def _no_value(bound: Bound, row: MetricRow | Change) -> Check:
    """If the baseline had one from more than a few users, a blind spot says so."""
    if row.group:
        return bound.unsure(str(row.reason), group=row.group)
    return Check(result="not_judged" if bound.rule.optional else "inconclusive", reason=row.reason)


def _absent(rule: Rule, report: Report) -> Check:
    groups = [row.group for row in report.metrics if row.name == rule.metric]
    if rule.group and any(group.keys() == rule.group.keys() for group in groups):
        reason = f"This audit has no group with {group_name(rule.group)}. Check the label's spelling."
    elif groups:
        keys = sorted({" and ".join(group) for group in groups if group})
        has = f"It is given by {', '.join(keys)}." if keys else "It is given only overall."
        hint = " Is the key in options.group_by?" if METRICS[rule.metric].subject == "users" else ""
        reason = f"The report has no {rule.metric} for this rule's groups. {has}{hint}"
    else:
        reason = f"The report has no {rule.metric}. The inputs do not support it."
    return Check(result="not_judged" if rule.optional else "inconclusive", group=rule.group, reason=reason)


def _gap_checks(bound: Bound, tail: float) -> list[Check]:
    """One check for each grouping in each scope, and one for each group that could not take part."""
    checks, groupings = [], dict[object, list[MetricRow]]()
    for row in bound.rows:
        if unmeasured := _unmeasured(bound, row):
            checks.append(unmeasured)
        else:
            # The last key is what is compared, even if it is a scope's.
            scope = scope_of(row.group, bound.scopes)
            scope = dict(list(scope.items())[:-1]) if scope == row.group else scope
            groupings.setdefault((frozenset(row.group), *scope.items()), []).append(row)
    for rows in groupings.values():
        checks.append(gap_check(bound, rows, tail))
        # A waiver for the worst group must not hide the next worst.
        while checks[-1].waived and len(rows) > 2:
            rows = [row for row in rows if row.group != checks[-1].group]
            checks.append(gap_check(bound, rows, tail))
    return checks


def _change_check(bound: Bound, change: Change, tail: float) -> Check:
    if change.before is None or change.after is None or change.change is None:
        is_new = change.status == "missing" and change.after is not None
        if is_new or bound.drift or change.status in ("small_group", "new_group"):
            return Check(result="not_judged", group=change.group, reason=change.reason)
        if change.status == "missing":
            return _no_value(bound, change)
        return Check(result="inconclusive", group=change.group, reason=change.reason)
    if change.subject == "users" and change.n < 2:
        return bound.unsure(ONE_USER, group=change.group, value=change.worsening)

    def wide(value: float, interval: Interval | None) -> Ranged:
        return value, *(intervals.widen(value, interval, change.n, tail) if interval else (value, value))

    value, low, high = bound.worsening(
        wide(change.before, change.before_interval),
        wide(change.after, change.after_interval),
        wide(change.change, change.interval),
    )
    interval = change.interval and (float(low), float(high))
    sides = {"before": change.before, "after": change.after}
    return bound.check(float(value), interval, group=change.group, users=_users(change), **sides)
