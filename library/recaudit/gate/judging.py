"""Judges a report by a policy. It reads only the report, so a stored one can be judged again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recaudit.gate.phrases import group_name
from recaudit.gate.policy import Policy, Rule, parse_policy, selects
from recaudit.metrics.registry import METRICS, widened
from recaudit.report.changes import Change
from recaudit.report.rows import Interval, MetricRow
from recaudit.report.rules import BoundKind, Check, Result, RuleResult
from recaudit.report.schema import Report
from recaudit.stats import intervals

FALSE_ALARM_RATE = 0.05
# A value that equals its bound on paper must not fail by a rounding error.
ROUNDING = 1e-12
WORST_FIRST: tuple[Result, ...] = ("fail", "inconclusive", "pass", "not_judged")
ONE_USER = "One user is too few to judge."


@dataclass(frozen=True)
class _Bound:
    rule: Rule
    kind: BoundKind
    limit: float
    rows: list[MetricRow]
    changes: list[Change] | None
    """None without a baseline."""

    @property
    def tests(self) -> int:
        """How many chances it has to fail by sampling error."""
        tested: Sequence[MetricRow | Change] = (
            (self.changes or []) if self.kind == "max_worsening" else self.rows
        )
        return sum(row.interval is not None for row in tested)

    def check(self, value: float, interval: Interval | None, **fields: Any) -> Check:
        low, high = interval or (value, value)
        least, most = (
            (self.limit - high, self.limit - low)
            if self.kind == "min"
            else (low - self.limit, high - self.limit)
        )
        result = "fail" if least > ROUNDING else "pass" if most <= ROUNDING else "inconclusive"
        reason = "The interval spans the bound." if result == "inconclusive" else None
        return Check(result=result, value=value, interval=interval, reason=reason, **fields)


def judge(report: Report, policy: Any) -> Report:
    """The report with the `rules` and `verdict` that this policy gives it.

    `policy` is a `Policy`, a mapping, YAML or JSON text, the `Path` of a file, or `"starter"`.
    """
    bounds = _bounds(report, parse_policy(policy))
    # Bonferroni. Each test is one-sided, and no interval gets narrower than the report's own.
    tail = min(intervals.TAIL, FALSE_ALARM_RATE / max(1, sum(bound.tests for bound in bounds)))
    results = [_result(bound, _checks(bound, tail) or [_absent(bound.rule, report)]) for bound in bounds]
    verdict = _worst(["pass", *(result.result for result in results if result.severity == "fail")])
    return report.model_copy(update={"rules": results, "verdict": verdict})


def _bounds(report: Report, policy: Policy) -> list[_Bound]:
    def about(rule: Rule, row: MetricRow | Change) -> bool:
        return row.name == rule.metric and selects(rule.each, rule.group, row.group)

    bounds = []
    for rule in policy.rules:
        rows = [row for row in report.metrics if about(rule, row)]
        changes = (
            [row for row in report.comparison.changes if about(rule, row)] if report.comparison else None
        )
        bounds += [_Bound(rule, kind, limit, rows, changes) for kind, limit in rule.bounds().items()]
    return bounds


def _worst(results: Iterable[Result]) -> Result:
    return min(results, key=WORST_FIRST.index)


def _checks(bound: _Bound, tail: float) -> list[Check]:
    if not bound.rows:
        return []
    if bound.kind == "max_gap":
        return _gap_checks(bound, tail)
    if bound.kind != "max_worsening":
        return [
            _unmeasured(row) or bound.check(row.value or 0.0, widened(row, tail), group=row.group)
            for row in bound.rows
        ]
    if bound.changes is None:
        reason = "There is no baseline yet."
        return [
            _unmeasured(row) or Check(result="not_judged", group=row.group, reason=reason)
            for row in bound.rows
        ]
    return [_change_check(bound, change, tail) for change in bound.changes]


def _unmeasured(row: MetricRow) -> Check | None:
    if row.value is None:
        return Check(
            result="not_judged" if row.withheld else "inconclusive", group=row.group, reason=row.reason
        )
    if row.subject == "users" and row.n < 2:
        return Check(result="inconclusive", group=row.group, value=row.value, reason=ONE_USER)
    return None


def _absent(rule: Rule, report: Report) -> Check:
    if any(row.name == rule.metric for row in report.metrics):
        keys = sorted(
            {" and ".join(row.group) for row in report.metrics if row.name == rule.metric and row.group}
        )
        has = f"It is given by {', '.join(keys)}." if keys else "It is given only overall."
        hint = " Is the key in options.group_by?" if METRICS[rule.metric].subject == "users" else ""
        reason = f"The report has no {rule.metric} for this rule's groups. {has}{hint}"
    else:
        reason = f"The report has no {rule.metric}. Its skipped sections say what that needs."
    return Check(result="inconclusive", group=rule.group, reason=reason)


def _gap_checks(bound: _Bound, tail: float) -> list[Check]:
    """One check for each grouping, and one for each group that could not take part."""
    checks, groupings = [], dict[frozenset[str], list[MetricRow]]()
    for row in bound.rows:
        if unmeasured := _unmeasured(row):
            checks.append(unmeasured)
        else:
            groupings.setdefault(frozenset(row.group), []).append(row)
    for rows in groupings.values():
        if len(rows) < 2:
            checks.append(
                Check(result="not_judged", group=rows[0].group, reason="It has no group to differ from.")
            )
            continue
        # Each group's part of the false-alarm rate is split among the groups that it might exceed.
        estimates = [
            intervals.Estimate(row.value or 0.0, widened(row, tail / (len(rows) - 1))) for row in rows
        ]
        gap, values = intervals.spread(estimates), np.array([estimate.value for estimate in estimates])
        order = np.argsort(values, kind="stable")
        worst, best, better = order[-1], order[0], METRICS[bound.rule.metric].better
        if better == "higher" or (better == "zero" and abs(values[best]) > abs(values[worst])):
            worst, best = best, worst
        checks.append(bound.check(gap.value, gap.interval, group=rows[worst].group, versus=rows[best].group))
    return checks


def _change_check(bound: _Bound, change: Change, tail: float) -> Check:
    if change.worsening is None:
        result = "not_judged" if change.status in ("small_group", "new_group") else "inconclusive"
        return Check(result=result, group=change.group, reason=change.reason)
    if change.subject == "users" and change.n < 2:
        return Check(result="inconclusive", group=change.group, value=change.worsening, reason=ONE_USER)
    return bound.check(change.worsening, _worsening_interval(change, tail), group=change.group)


def _worsening_interval(change: Change, tail: float) -> Interval | None:
    def wide(value: float | None, interval: Interval | None) -> Interval:
        assert value is not None
        return intervals.widen(value, interval or (value, value), change.n, tail)

    if change.interval is None:
        return None
    (low, high), better = wide(change.change, change.interval), METRICS[change.name].better
    if better != "zero":
        return (low, high) if better == "lower" else (-high, -low)
    # |a| − |b| = max(min(a − b, a + b), min(b − a, −a − b)), which also holds when the sign changes.
    sum_low, sum_high = np.add(
        wide(change.before, change.before_interval), wide(change.after, change.after_interval)
    )
    return max(min(low, sum_low), min(-high, -sum_high)), max(min(high, sum_high), min(-low, -sum_low))


def _result(bound: _Bound, checks: list[Check]) -> RuleResult:
    def badness(check: Check) -> tuple[int, float]:
        value = -np.inf if check.value is None else -check.value if bound.kind == "min" else check.value
        return WORST_FIRST.index(check.result), -value

    worst = min(checks, key=badness)
    if worst.result == "not_judged" and all(row.withheld for row in bound.rows):
        # Nothing was measured, and that never passes.
        worst = worst.model_copy(update={"result": "inconclusive"})
    rule = bound.rule
    return RuleResult(
        **dict(worst),
        metric=rule.metric,
        each=rule.each,
        kind=bound.kind,
        bound=bound.limit,
        severity=rule.severity,
        message=_message(bound, worst, sum(check.result == "fail" for check in checks)),
        checks=checks,
    )


def _message(bound: _Bound, worst: Check, failures: int) -> str:
    metric, limit = bound.rule.metric, f"{bound.limit:g}"
    subject = f"{metric} for {group_name(worst.group)}" if worst.group else metric
    if worst.value is None:
        return f"{metric if worst.result == 'not_judged' else subject}: {worst.reason}"
    span = f" [{worst.interval[0]:.3f}, {worst.interval[1]:.3f}]" if worst.interval else ""
    amount = f"{worst.value:.3f}{span}"
    versus = group_name(worst.versus or {})
    moved = f"worsened by {amount}" if worst.value > 0 else f"did not worsen: {amount}"
    sentence = {
        "min": f"{subject} is {amount}; the minimum is {limit}.",
        "max": f"{subject} is {amount}; the maximum is {limit}.",
        "max_gap": f"{subject} is {amount} away from {versus}; the largest gap allowed is {limit}.",
        "max_worsening": f"{subject} {moved}; the tolerance is {limit}.",
    }[bound.kind]
    others = f"{failures} groups fail in all." if failures > 1 and bound.kind != "max_gap" else None
    return " ".join(filter(None, (sentence, worst.reason, others)))
