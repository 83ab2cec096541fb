"""Works out each registered metric's per-user values, their sums by group, and the rows that those give."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints
from recaudit.core.notes import Notes
from recaudit.core.sums import Summed, add
from recaudit.metrics.audience import NEED_PHRASES, Audience, UserBlock
from recaudit.metrics.metric import Sample, UserMetric
from recaudit.metrics.registry import user_metrics
from recaudit.report.rows import Group, MetricRow
from recaudit.stats.groups import GroupKey
from recaudit.stats.lineup import Lineup
from recaudit.stats.moments import Moments, Quantiles, count_untied

Members = dict[GroupKey, Ints]


@dataclass(frozen=True)
class ColumnSums(Summed):
    """Of one metric in one group. A second round fills the last two fields, if it is more than a mean."""

    columns: tuple[Moments, ...] | None = None
    quantiles: Quantiles | None = None
    influences: Moments | None = None
    untied: int = 0


ByMetric = dict[str, dict[GroupKey, ColumnSums]]
Wholes = dict[str, dict[GroupKey, tuple[tuple[Moments, ...] | None, float | None]]]
"""By metric and group: the moments of its columns, and the first one's median."""


def possible_metrics(audience: Audience, notes: Notes) -> list[UserMetric]:
    """Those of lists come first."""
    possible, reasons = [], {}
    for metric in sorted(user_metrics().values(), key=lambda metric: "lists" not in metric.needs):
        if (metric.is_logged and not audience.is_log) or ("lists" in metric.needs and not audience.has_lists):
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


def count_columns(values: pd.DataFrame, groups: Members) -> ByMetric:
    """Sums by metric and group, for each metric whose columns `values` has."""
    everyone, sums = Lineup.of(groups), ByMetric()
    moments: dict[tuple[str, frozenset[str]], list[Moments]] = {}
    for name, metric in user_metrics().items():
        if not (needed := frozenset(metric.columns)) <= set(values.columns):
            continue
        columns, lineup = _complete(metric, values, everyone)
        for title, column in zip(metric.columns, columns, strict=True):
            if (title, needed) not in moments:
                moments[title, needed] = lineup.moments(lineup.take(column))
        first = lineup.take(columns[0]) if metric.counts_ties else None
        sums[name] = {
            group: ColumnSums(
                tuple(moments[title, needed][number] for title in metric.columns),
                None if first is None else Quantiles.of(first[rows]),
            )
            for number, (group, rows) in enumerate(lineup.places.items())
        }
    return sums


def wholes_of(sums: ByMetric) -> Wholes:
    """What `count_influences` must know, for the metrics that are more than a mean."""
    return {
        name: {
            group: (counted.columns, counted.quantiles.median if counted.quantiles else None)
            for group, counted in sums[name].items()
        }
        for name, metric in user_metrics().items()
        if name in sums and (metric.is_ratio or metric.counts_ties)
    }


def count_influences(values: pd.DataFrame, groups: Members, wholes: Wholes) -> ByMetric:
    everyone, sums = Lineup.of(groups), ByMetric()
    for name, known in wholes.items():
        metric = user_metrics()[name]
        columns, lineup = _complete(metric, values, everyone)
        columns = [lineup.take(column) for column in columns]
        influences, untied = np.empty(len(lineup.users)), []
        with np.errstate(divide="ignore", invalid="ignore"):
            for group, rows in lineup.places.items():
                whole, median = known[group]
                influences[rows] = metric.influences(*(column[rows] for column in columns), whole=whole)
                untied.append(0 if median is None else count_untied(columns[0][rows], median))
        sums[name] = {
            group: ColumnSums(influences=moments, untied=count)
            for group, moments, count in zip(lineup.places, lineup.moments(influences), untied, strict=True)
        }
    return sums


def _complete(metric: UserMetric, values: pd.DataFrame, lineup: Lineup) -> tuple[list[Floats], Lineup]:
    """The metric's columns, and the users who have a value in each of them."""
    columns = [values[name].to_numpy(np.float64) for name in metric.columns]
    return columns, lineup.among(~np.isnan(sum(columns)))


def too_small(name: str, group: Group, size: int, min_group_size: int) -> MetricRow | None:
    if not group or size >= min_group_size:
        return None
    reason = f"The group has fewer than min_group_size ({min_group_size}) users."
    return MetricRow(name=name, subject="users", group=group, n=size, reason=reason, withheld=True)


def rows_of(
    sums: ByMetric, sizes: dict[GroupKey, int], min_group_size: int, scope: GroupKey = ()
) -> list[MetricRow]:
    """`sizes` and the rows name groups within the scope, and `sums` in full."""
    return [
        too_small(name, dict(group), size, min_group_size)
        or _row(metric, dict(group), sums[name].get(scope + group))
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


def _row(metric: UserMetric, group: Group, counted: ColumnSums | None) -> MetricRow:
    if counted is None or not (columns := counted.columns):
        reason = f"No user here has {metric.each_user_needs}."
        return MetricRow(name=metric.name, subject="users", group=group, n=0, reason=reason)
    estimate = metric.conclude(Sample(columns, counted.influences or columns[0], counted.untied))
    outcome = {"reason": estimate} if isinstance(estimate, str) else vars(estimate)
    return MetricRow(name=metric.name, subject="users", group=group, n=columns[0].count, **outcome)
