"""Checks of the groups that the report has rows for."""

from collections.abc import Sequence
from typing import Any

from recaudit.gate.comparison.obstacles import NO_COMMON_SCALE
from recaudit.gate.judging.bounds import PLANNED_RATE, Bound, Ranged
from recaudit.gate.judging.gaps import SHARES_OF_USERS, gap_check
from recaudit.gate.judging.searched import Found, count_phrase
from recaudit.gate.phrases import group_name
from recaudit.gate.policy import Rule, selects
from recaudit.gate.rescoring import ACCURACY, ON_NEW_HOLDOUT
from recaudit.metrics.registry import METRICS, widened
from recaudit.report.changes import BlindSpot, Change
from recaudit.report.rows import Interval, MetricRow, scope_of
from recaudit.report.rules import Check
from recaudit.report.schema import Report
from recaudit.stats import intervals
from recaudit.stats.intervals import Estimate
from recaudit.stats.shares import ratio_range

ONE_USER = "One user is too few to judge."
NO_HITS = "Neither version has a hit for these users, or any list."
MANY_USERS, MOST_GAIN = 1000, 10.0
ON_EVERYONE = "This is on all users, with those who are new or have lost their list."


def declared_tests(bound: Bound) -> int:
    """How many chances the bound has to fail by sampling error."""
    tested: Sequence[MetricRow | Change] = bound.rows
    if bound.kind == "max_worsening":
        made = bound.comparison
        tested = bound.among(made.changes + made.everyone + made.on_new_holdout) if made else []
    return sum(row.interval is not None for row in tested)


def declared_checks(bound: Bound, report: Report, tail: float, found: Found) -> list[Check]:
    if bound.is_of_item_groups:
        tail = max(tail, min(intervals.TAIL, PLANNED_RATE / max(declared_tests(bound), 1)))
    # An item group may have a change and no row: it has lost its place in the report, or is the new items.
    changes = (
        bound.among(bound.comparison.changes) if bound.kind == "max_worsening" and bound.comparison else []
    )
    if not (bound.rows or (bound.is_of_item_groups and changes)):
        return [] if found.cells else [_absent(bound.rule, report)]
    if bound.is_count:
        return [_counted(bound, row) for row in bound.rows]
    if bound.kind == "max_gap":
        return _gap_checks(bound, tail)
    if bound.kind != "max_worsening":
        return [_unmeasured(bound, row) or _level_check(bound, row, tail) for row in bound.rows]
    if bound.comparison is None:
        reason = f"There is no {'anchor' if bound.drift else 'baseline'} yet."
        return [
            (_unmeasured(bound, row) if row.value is None else None)
            or Check(result="not_judged", group=row.group, reason=reason)
            for row in bound.rows
        ]
    checks = [_change_check(bound, change, tail) for change in changes]
    if bound.of_arms:
        return checks or [bound.unsure("No arm has these groups to compare with the control's.")]
    checks += _further_failures(bound, bound.comparison.on_new_holdout, tail, checks, ON_NEW_HOLDOUT)
    # Many new users with short profiles move a whole report by themselves. The search allows for that.
    if found.has_new_users:
        return checks
    return checks + _further_failures(bound, bound.comparison.everyone, tail, checks, ON_EVERYONE)


def _further_failures(
    bound: Bound, changes: list[Change], tail: float, checks: list[Check], reason: str
) -> list[Check]:
    """Of changes that can show harm, but cannot show that there is none."""
    failed = [(check.group, check.waived) for check in checks if check.result == "fail"]
    return [
        check.model_copy(update={"reason": reason})
        for check in (_change_check(bound, change, tail) for change in bound.among(changes))
        if check.result == "fail"
        and not any(each in failed for each in ((check.group, None), (check.group, check.waived)))
    ]


def _level_check(bound: Bound, row: MetricRow, tail: float) -> Check:
    check = bound.check(row.value or 0.0, widened(row, tail), group=row.group, users=_users(row))
    return check.model_copy(update={"reason": row.reason}) if check.result == "fail" else check


def _counted(bound: Bound, row: MetricRow) -> Check:
    if row.value is None:
        return _unmeasured(bound, row) or _no_value(bound, row)
    reason = None
    if row.name in SHARES_OF_USERS:
        reason = count_phrase(bound, row.value, row.n)
    return bound.check(row.value, None, group=row.group, users=_users(row), reason=reason)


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
    if METRICS[rule.metric].needs_baseline:
        reason = "No group of users has a value, or one of the audits kept no per-user table."
        if report.comparison is None:
            return Check(result="not_judged", group=rule.group, reason="There is no baseline yet.")
    elif rule.min_share and groups:
        reason = (
            f"No item group of this rule holds {100 * rule.min_share:g}% of the places, ratings or merit."
        )
    elif rule.group and any(group.keys() == rule.group.keys() for group in groups):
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
        # Such inputs can never show it, so every version would be held up.
        is_unsupported = bound.rule.optional and change.reason == NO_COMMON_SCALE
        if is_new or is_unsupported or bound.drift or change.status in ("small_group", "new_group"):
            return Check(result="not_judged", group=change.group, reason=change.reason)
        if change.status == "missing":
            return _no_value(bound, change)
        return Check(result="inconclusive", group=change.group, reason=change.reason)
    if change.subject == "users" and change.n < 2:
        return bound.unsure(ONE_USER, group=change.group, value=change.worsening)

    if change.name in ACCURACY and change.before == change.after == 0:
        return Check(result="not_judged", group=change.group, reason=NO_HITS)
    sides: dict[str, Any] = {"before": change.before, "after": change.after}
    if bound.is_of_item_groups and bound.relative and change.before > 0 and change.interval:
        low, high = ratio_range(
            Estimate(change.before, change.before_interval),
            Estimate(change.after, change.after_interval),
            Estimate(change.change, change.interval),
            tail,
        )
        lost = 1 - change.after / change.before
        return bound.check(
            lost, (min(max(1 - high, -MOST_GAIN), lost), max(1 - low, lost)), group=change.group, **sides
        )

    def wide(value: float, interval: Interval | None) -> Ranged:
        count = MANY_USERS if bound.is_of_item_groups else change.n
        return value, *(intervals.widen(value, interval, count, tail) if interval else (value, value))

    value, low, high = bound.worsening(
        wide(change.before, change.before_interval),
        wide(change.after, change.after_interval),
        wide(change.change, change.interval),
    )
    interval = change.interval and (float(low), float(high))
    return bound.check(float(value), interval, group=change.group, users=_users(change), **sides)
