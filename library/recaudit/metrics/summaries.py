"""Works out each registered metric's per-user values, their sums by group, and the rows that those give."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints
from recaudit.core.notes import Notes
from recaudit.core.sums import Sums, add
from recaudit.metrics.audience import NEED_PHRASES, Audience, UserBlock
from recaudit.metrics.metric import Sample, UserMetric
from recaudit.metrics.registry import user_metrics
from recaudit.report.rows import Group, MetricRow
from recaudit.stats.groups import GroupKey
from recaudit.stats.moments import Moments, Quantiles, count_untied

Members = dict[GroupKey, Ints]


def possible_metrics(audience: Audience, of_lists: bool, notes: Notes) -> list[UserMetric]:
    possible, reasons = [], {}
    for metric in user_metrics().values():
        if metric.is_logged or ("lists" in metric.needs) != of_lists:
            continue
        needs = [need for need in metric.needs if need != "lists"]
        if all(map(audience.has, needs)):
            possible.append(metric)
        else:
            reasons[metric.section or metric.name] = f"Needs {', and '.join(NEED_PHRASES[n] for n in needs)}."
    for section, reason in reasons.items():
        notes.skip(section, reason)
    return possible


def per_user_values(metrics: Iterable[UserMetric], users: UserBlock) -> dict[str, Floats]:
    """Metrics that share their columns work them out once."""
    values: dict[str, Floats] = {}
    for metric in metrics:
        if not values.keys() >= set(metric.columns):
            found = metric.per_user(users)
            values |= found if isinstance(found, dict) else {metric.columns[0]: found}
    return values


def count_columns(values: pd.DataFrame, groups: Members) -> Sums:
    """Sums by metric and group, for each metric whose columns `values` has."""
    return {
        name: {
            group: {
                "columns": tuple(map(Moments.of, columns)),
                "quantiles": Quantiles.of(columns[0]) if metric.counts_ties else None,
            }
            for group, columns in _complete(metric, values, groups)
        }
        for name, metric in user_metrics().items()
        if set(metric.columns) <= set(values.columns)
    }


def wholes_of(sums: Sums) -> Sums:
    """What `count_influences` must know, for the metrics that are more than a mean."""
    return {
        name: {
            group: (counted["columns"], counted["quantiles"] and counted["quantiles"].median)
            for group, counted in sums[name].items()
        }
        for name, metric in user_metrics().items()
        if name in sums and (metric.is_ratio or metric.counts_ties)
    }


def count_influences(values: pd.DataFrame, groups: Members, wholes: Sums) -> Sums:
    sums: Sums = {name: {} for name in wholes}
    for name, known in wholes.items():
        metric = user_metrics()[name]
        for group, columns in _complete(metric, values, groups):
            whole, median = known[group]
            with np.errstate(divide="ignore", invalid="ignore"):
                influences = Moments.of(metric.influences(*columns, whole=whole))
            untied = 0 if median is None else count_untied(columns[0], median)
            sums[name][group] = {"influences": influences, "untied": untied}
    return sums


def _complete(
    metric: UserMetric, values: pd.DataFrame, groups: Members
) -> Iterator[tuple[GroupKey, list[Floats]]]:
    """Each group's users who have a value in every column, if it has any."""
    columns = [values[name].to_numpy(np.float64) for name in metric.columns]
    is_complete = ~np.isnan(sum(columns))
    has_gaps = not is_complete.all()
    for group, members in groups.items():
        users = members[is_complete[members]] if has_gaps else members
        if len(users):
            yield group, columns if len(users) == len(values) else [column.take(users) for column in columns]


def too_small(name: str, group: Group, size: int, min_group_size: int) -> MetricRow | None:
    if not group or size >= min_group_size:
        return None
    reason = f"The group has fewer than min_group_size ({min_group_size}) users."
    return MetricRow(name=name, subject="users", group=group, n=size, reason=reason, withheld=True)


def rows_of(sums: Sums, sizes: dict[GroupKey, int], min_group_size: int) -> list[MetricRow]:
    return [
        too_small(name, dict(group), size, min_group_size) or _row(metric, dict(group), sums[name].get(group))
        for name, metric in user_metrics().items()
        if name in sums
        for group, size in sizes.items()
    ]


def summarize(values: pd.DataFrame, groups: list[tuple[Group, Ints]], min_group_size: int) -> list[MetricRow]:
    """The rows of users who are all at hand."""
    members = {tuple(group.items()): users for group, users in groups}
    sums = count_columns(values, members)
    sums = add(sums, count_influences(values, members, wholes_of(sums)))
    return rows_of(sums, {group: len(users) for group, users in members.items()}, min_group_size)


def _row(metric: UserMetric, group: Group, counted: Sums | None) -> MetricRow:
    if counted is None:
        reason = f"No user here has {metric.each_user_needs}."
        return MetricRow(name=metric.name, subject="users", group=group, n=0, reason=reason)
    columns = counted["columns"]
    estimate = metric.conclude(
        Sample(columns, counted.get("influences", columns[0]), counted.get("untied", 0))
    )
    outcome = {"reason": estimate} if isinstance(estimate, str) else vars(estimate)
    return MetricRow(name=metric.name, subject="users", group=group, n=columns[0].count, **outcome)
