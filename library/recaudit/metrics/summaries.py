"""Turns per-user values into a metric row for a group."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints
from recaudit.report.schema import Group, Interval, MetricRow
from recaudit.stats import intervals
from recaudit.stats.intervals import Estimate

# Stored reports hold these words, and judging knows a small group by them.
_WITHHELD = "The group has fewer than min_group_size"


@dataclass(frozen=True)
class Summary:
    """A metric over the users who have a value in all its `columns`."""

    columns: tuple[str, ...]
    estimate: Callable[..., Estimate | str]
    """Takes one array per column. A string says why there is no value."""
    needs: str
    influences: Callable[..., Floats] = lambda values, *_: values
    """From the same arrays, values whose mean varies as the estimate does. They pair two audits' users."""


def _stereotyping(listed: Floats, liked: Floats) -> Estimate | str:
    if not liked.any():
        return "Every user likes a single interest, so lists cannot be narrower."
    # An unseen user's list might be as mixed as likes are, which is 1 on this scale.
    unseen = intervals.unseen_users(listed, 1.0)
    narrowed = intervals.around(1 - float(listed.mean() / liked.mean()), _narrowing(listed, liked), unseen)
    return Estimate(
        narrowed.value, narrowed.interval and (narrowed.interval[0], min(narrowed.interval[1], 1.0))
    )


def _narrowing(listed: Floats, liked: Floats) -> Floats:
    return -intervals.ratio_influences(listed, liked)


def _first_mean(values: Floats, _: Floats) -> Estimate:
    return intervals.mean(values)


_GAPS, _BOTH, _HELD_OUT = ("gap_recommended", "gap_profile"), "both a profile and a list", "held-out items"
SUMMARIES = {
    "stereotyping": Summary(
        ("list_mix", "liked_mix"),
        _stereotyping,
        "two liked and two listed items to compare",
        _narrowing,
    ),
    "blocked_interest_pairs": Summary(("blocked_interest_pairs",), intervals.share, "two liked pool items"),
    "miscalibration": Summary(("miscalibration",), intervals.mean, "liked and listed items with categories"),
    "gap_profile": Summary(_GAPS[::-1], _first_mean, _BOTH),
    "gap_recommended": Summary(_GAPS, _first_mean, _BOTH),
    "delta_gap": Summary(_GAPS, intervals.relative_change, _BOTH, intervals.ratio_influences),
    "long_tail_share": Summary(("long_tail_share",), intervals.share, "a list"),
    "novelty": Summary(("novelty",), intervals.mean, "a listed item that anyone rated"),
    "precision": Summary(("precision",), intervals.share, _HELD_OUT),
    "recall": Summary(("recall",), intervals.share, _HELD_OUT),
    "ndcg": Summary(("ndcg",), intervals.share, _HELD_OUT),
}


def too_small(name: str, group: Group, size: int, min_group_size: int) -> MetricRow | None:
    if not group or size >= min_group_size:
        return None
    reason = f"{_WITHHELD} ({min_group_size}) users."
    return MetricRow(name=name, subject="users", group=group, n=size, reason=reason)


def is_withheld(row: MetricRow) -> bool:
    return (row.reason or "").startswith(_WITHHELD)


def widened(row: MetricRow, tail: float) -> Interval | None:
    """The row's interval, restated to leave out `tail` on each side."""
    if row.value is None or row.interval is None:
        return None
    if row.name in SUMMARIES and SUMMARIES[row.name].estimate is intervals.share:
        return intervals.widen_share(row.value, row.interval, tail)
    return intervals.widen(row.value, row.interval, row.n, tail)


def summarize(values: pd.DataFrame, groups: list[tuple[Group, Ints]], min_group_size: int) -> list[MetricRow]:
    """A row for each group of each metric whose columns `values` has."""
    rows = []
    for name, summary in SUMMARIES.items():
        if set(summary.columns) <= set(values.columns):
            columns = values[list(summary.columns)].to_numpy(np.float64)
            for group, members in groups:
                withheld = too_small(name, group, len(members), min_group_size)
                rows.append(withheld or _row(name, group, columns[members]))
    return rows


def _row(name: str, group: Group, columns: Floats) -> MetricRow:
    summary, complete = SUMMARIES[name], columns[~np.isnan(columns).any(axis=1)]
    estimate = summary.estimate(*complete.T) if len(complete) else f"No user here has {summary.needs}."
    if isinstance(estimate, str):
        return MetricRow(name=name, subject="users", group=group, n=len(complete), reason=estimate)
    return MetricRow(
        name=name,
        subject="users",
        group=group,
        n=len(complete),
        value=estimate.value,
        interval=estimate.interval,
    )
