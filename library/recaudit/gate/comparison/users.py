"""Changes in per-user metrics, paired on the users that two audits share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints
from recaudit.core.sampling import measured
from recaudit.gate.comparison.audited import Audited, row_key
from recaudit.gate.comparison.changes import measured_change
from recaudit.metrics.metric import UserMetric
from recaudit.metrics.registry import user_metrics
from recaudit.report import outputs
from recaudit.report.changes import Change
from recaudit.report.outputs import GROUP_PREFIX
from recaudit.report.rows import Group
from recaudit.stats import intervals
from recaudit.stats.groups import Groups

SAMPLE_ORDER = "sample_order"


@dataclass(frozen=True)
class SharedUsers:
    """Both per-user tables, cut to the same users in the same order. Each keeps its own row numbers."""

    before: pd.DataFrame
    after: pd.DataFrame


def shared_users(current: Audited, baseline: Audited) -> SharedUsers | None:
    values = {column for metric in user_metrics().values() for column in metric.columns}

    def wanted(column: str) -> bool:
        return column in {"user_id", SAMPLE_ORDER, *values} or column.startswith(GROUP_PREFIX)

    before, after = baseline.table(outputs.USERS, wanted), current.table(outputs.USERS, wanted)
    if before is None or after is None:
        return None
    places = pd.Index(after.pop("user_id")).get_indexer(before.pop("user_id"))
    return SharedUsers(before[places >= 0], after.iloc[places[places >= 0]])


def user_changes(users: SharedUsers, current: Audited, baseline: Audited) -> Iterator[Change]:
    """A change for each metric and group in which the shared users can stand for the group."""
    smallest = max(current.option("min_group_size"), baseline.option("min_group_size"), 2)
    groups = [
        (group, _sampled(users, members, current, baseline))
        for group, members in _groups(users, current, baseline)
    ]
    # The baseline's count where it has one, since the groups are its own.
    counts = {
        row_key(row.name, row.group): row.n for side in (current, baseline) for row in side.report.metrics
    }
    for name, metric in user_metrics().items():
        if not set(metric.columns) <= set(users.before) & set(users.after):
            continue
        before, after = (
            side[list(metric.columns)].to_numpy(np.float64) for side in (users.before, users.after)
        )
        complete = ~np.isnan(before + after).any(axis=1)
        if complete.sum() < 2:
            continue
        jump = typical_jump(metric, before[complete], after[complete])
        for group, members in groups:
            paired = members[complete[members]]
            # A few users who stayed say less about a group than its two whole reports do.
            if len(paired) >= max(smallest if group else 2, counts.get(row_key(name, group), 0) / 2):
                yield from paired_change(name, group, before[paired], after[paired], jump)


def _groups(users: SharedUsers, current: Audited, baseline: Audited) -> Groups:
    """Users keep the baseline's labels, so that a group never changes because its members did."""
    labels = {
        column.removeprefix(GROUP_PREFIX): side[column].reset_index(drop=True)
        for side in (users.after, users.before)
        for column in side
        if column.startswith(GROUP_PREFIX)
    }
    groupings = {
        frozenset(size.group): tuple(size.group)
        for side in (baseline, current)
        for size in side.report.groups
    }
    return Groups(pd.DataFrame(labels, index=range(len(users.before))), list(groupings.values()))


def _sampled(users: SharedUsers, members: Ints, current: Audited, baseline: Audited) -> Ints:
    """A sampled audit's table also holds extra users for small groups, who would bias any other group."""
    kept = np.ones(len(members), bool)
    for table, side in ((users.before, baseline), (users.after, current)):
        if SAMPLE_ORDER in table:
            kept &= measured(table[SAMPLE_ORDER].to_numpy()[members], side.option("sample_users"))
    return members[kept]


def typical_jump(metric: UserMetric, before: Floats, after: Floats) -> float:
    """How far a user moves who moves at all. A group in which nobody moved may have missed such users."""
    moved = np.abs(after[:, 0] - before[:, 0]) > intervals.TIE
    with np.errstate(divide="ignore", invalid="ignore"):
        jumps = (metric.influences(*after.T) - metric.influences(*before.T))[moved]
    return float(np.nan_to_num(np.sqrt(np.mean(jumps**2)))) if moved.any() else 0.0


def paired_change(name: str, group: Group, before: Floats, after: Floats, jump: float) -> Iterator[Change]:
    """Nothing if either side has no value. The arrays are users × the metric's columns."""
    metric = user_metrics()[name]
    old, new = metric.estimate(*before.T), metric.estimate(*after.T)
    if not isinstance(old, str) and not isinstance(new, str):
        influences = metric.influences(*after.T) - metric.influences(*before.T)
        unseen = intervals.unseen_users(after[:, 0] - before[:, 0], jump)
        interval = intervals.around(new.value - old.value, influences, unseen).interval
        yield measured_change(name, group, old, new, interval, len(before), True)
