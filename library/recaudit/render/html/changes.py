"""Chooses which changes from a baseline to show, and names their direction."""

from typing import Literal

from recaudit.render.html.summary import SMALLEST_SHARED_GROUP
from recaudit.report.changes import Change, Comparison

Trend = Literal["worse", "better", "unclear", "same", "unknown"]
LEAST_VISIBLE = 0.0005


def trend(change: Change) -> Trend:
    if change.status != "compared" or change.change is None or change.worsening is None:
        return "unknown"
    if abs(change.change) < LEAST_VISIBLE:
        return "same"
    # A value that should be zero can cross it, and end as far away as it began.
    if abs(change.worsening) < LEAST_VISIBLE or (
        change.interval and change.interval[0] <= 0 <= change.interval[1]
    ):
        return "unclear"
    return "worse" if change.worsening > 0 else "better"


def showable(comparison: Comparison, shared: bool) -> list[Change]:
    """Leaves out rows with no value on either side and, if `shared`, those about very few users."""
    return [
        change
        for change in comparison.changes
        if (change.before, change.after) != (None, None)
        and not (shared and change.subject == "users" and change.n < SMALLEST_SHARED_GROUP)
    ]


def worsened_groups(changes: list[Change]) -> list[Change]:
    """Each metric's most worsened group, then each one's second, and so on: metrics share no scale."""
    by_metric: dict[str, list[Change]] = {}
    for change in sorted(changes, key=lambda change: -(change.worsening or 0)):
        if change.group and trend(change) == "worse":
            by_metric.setdefault(change.name, []).append(change)
    ranked = [(rank, change) for rows in by_metric.values() for rank, change in enumerate(rows)]
    return [change for _, change in sorted(ranked, key=lambda entry: entry[0])]
