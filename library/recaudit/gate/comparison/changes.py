"""Builds the rows of a comparison."""

import math

from recaudit.metrics.registry import METRICS
from recaudit.report.changes import Change
from recaudit.report.rows import Group, Interval, MetricRow
from recaudit.stats.intervals import Estimate, independent_difference


def measured_change(
    name: str,
    group: Group,
    before: Estimate,
    after: Estimate,
    interval: Interval | None,
    n: int,
    paired: bool,
) -> Change:
    if interval and METRICS[name].is_share:
        interval = max(interval[0], -1.0), min(interval[1], 1.0)
    return Change(
        name=name,
        subject=METRICS[name].subject,
        group=group,
        status="compared",
        paired=paired,
        before=before.value,
        before_interval=before.interval,
        after=after.value,
        after_interval=after.interval,
        change=after.value - before.value,
        interval=interval,
        worsening=METRICS[name].harm(after.value) - METRICS[name].harm(before.value),
        n=n,
    )


def pool_change(name: str, before: float, after: float, n: int) -> Change | None:
    if math.isnan(before + after):
        return None
    return measured_change(
        name, {}, Estimate(float(before), None), Estimate(float(after), None), None, n, True
    )


def reported_change(before: MetricRow | None, after: MetricRow | None, both_have_metric: bool) -> Change:
    """From the two reports' rows alone, as if their users were different people."""
    if before and after and before.value is not None and after.value is not None:
        old, new = Estimate(before.value, before.interval), Estimate(after.value, after.interval)
        interval = independent_difference(new, old).interval
        return measured_change(after.name, after.group, old, new, interval, min(before.n, after.n), False)
    row = after or before
    assert row
    if after and after.doubt:
        status, reason = "incomparable", str(after.reason)
    elif after and before and before.doubt:
        status, reason = "incomparable", f"The baseline's value was withheld. {before.reason}"
    elif after is None and both_have_metric:
        status, reason = "small_group", "The group has no members now."
    elif after is None:
        status, reason = "missing", "Only the baseline has this metric."
    elif after.withheld:
        status, reason = "small_group", str(after.reason)
    elif after.value is None:
        status, reason = "missing", str(after.reason)
    elif both_have_metric and (before is None or before.withheld):
        status, reason = "new_group", "In the baseline this group is absent or too small."
    else:
        status, reason = "missing", "The baseline has no value."
    return Change(
        name=row.name,
        subject=row.subject,
        group=row.group,
        status=status,
        before=before and before.value,
        before_interval=before and before.interval,
        after=after and after.value,
        after_interval=after and after.interval,
        n=after.n if after else 0,
        reason=reason,
    )
