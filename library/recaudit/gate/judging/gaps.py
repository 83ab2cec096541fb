"""The gap between the groups of one grouping."""

import numpy as np

from recaudit.gate.judging.bounds import Bound
from recaudit.metrics.registry import widened
from recaudit.report.rows import MetricRow
from recaudit.report.rules import Check, Rate
from recaudit.stats import intervals
from recaudit.stats.intervals import Estimate

SHARES_OF_USERS = ("served_share", "shown_rate")


def gap_check(bound: Bound, rows: list[MetricRow], tail: float) -> Check:
    if len(rows) < 2:
        return Check(result="not_judged", group=rows[0].group, reason="It has no group to differ from.")
    # Each group's part of the false-alarm rate is split among the groups that it might exceed.
    estimates = [Estimate(row.value or 0.0, widened(row, tail / (len(rows) - 1))) for row in rows]
    values = np.array([estimate.value for estimate in estimates])
    order = np.argsort(values, kind="stable")
    worst, best = order[-1], order[0]
    # Random lists have stereotyping far below zero, and the group that gets them is the one to name.
    if bound.better == "higher" or abs(values[best]) > abs(values[worst]):
        worst, best = best, worst
    sides = {"group": rows[worst].group, "versus": rows[best].group}
    if not bound.relative:
        gap = intervals.spread(estimates)
        return bound.check(gap.value, gap.interval, **sides)
    if values.max() <= 0:
        return bound.unsure("No group's value is above zero, so there is no ratio.", **sides)
    gap = _relative_spread(estimates, bound.limit)
    rates = [
        Rate(
            group=row.group,
            users=row.n,
            count=round(value * row.n) if row.name in SHARES_OF_USERS else None,
            value=value,
            ratio=value / values.max(),
        )
        for row, value in zip(rows, values, strict=True)
    ]
    return bound.check(gap.value, gap.interval, rates=rates, **sides)


def _relative_spread(estimates: list[Estimate], limit: float) -> Estimate:
    """1 − lowest / highest.

    A pair's gap is beyond the limit when (1 − limit) × higher − lower is above zero. That has a plain
    interval, even when a group's value is zero, and it is the one that decides.
    """
    values = np.array([estimate.value for estimate in estimates])
    gap = float(1 - values.min() / values.max())
    if all(estimate.interval is None for estimate in estimates):
        return Estimate(gap, None)
    lows, highs = np.array([each.interval or (each.value, each.value) for each in estimates]).T
    below, above, kept = values - lows, highs - values, abs(1 - limit)
    beyond = np.subtract.outer((1 - limit) * values, values)
    np.fill_diagonal(beyond, -np.inf)
    low = (beyond - np.hypot.outer(kept * below, above)).max()
    high = (beyond + np.hypot.outer(kept * above, below)).max()
    return Estimate(gap, (max(0.0, float(limit + low / values.max())), float(limit + high / values.max())))
