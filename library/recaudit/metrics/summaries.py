"""Works out each registered metric's per-user values, and its row for each group."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.notes import Notes
from recaudit.metrics.audience import NEED_PHRASES, Audience, UserBlock
from recaudit.metrics.metric import UserMetric
from recaudit.metrics.options import MetricOptions
from recaudit.metrics.registry import user_metrics
from recaudit.report.rows import Group, MetricRow

USER_BLOCK = 8192


def measure_users(
    audience: Audience, lists: Ints | None, options: MetricOptions, notes: Notes
) -> tuple[pd.DataFrame, list[MetricRow]]:
    """The metrics of these lists or, with none, the metrics that need no lists."""
    wanted = [
        metric for metric in user_metrics().values() if ("lists" in metric.needs) == (lists is not None)
    ]
    possible, reasons = [], {}
    for metric in wanted:
        needs = [need for need in metric.needs if need != "lists"]
        if all(map(audience.has, needs)):
            possible.append(metric)
        else:
            reasons[metric.section or metric.name] = f"Needs {', and '.join(NEED_PHRASES[n] for n in needs)}."
    for section, reason in reasons.items():
        notes.skip(section, reason)

    def measure(rows: slice) -> pd.DataFrame:
        values = per_user_values(possible, UserBlock(audience, lists, rows, options.k))
        return pd.DataFrame(values, index=range(rows.start, rows.stop))

    count = len(audience.snapshot.user_ids)
    if not (possible and count):
        return pd.DataFrame(index=range(count)), []
    values = pd.concat(map_blocks(measure, count, USER_BLOCK), ignore_index=True)
    return values, summarize(values, list(audience.groups), options.min_group_size)


def per_user_values(metrics: Iterable[UserMetric], users: UserBlock) -> dict[str, Floats]:
    """Metrics that share their columns work them out once."""
    values: dict[str, Floats] = {}
    for metric in metrics:
        if not values.keys() >= set(metric.columns):
            found = metric.per_user(users)
            values |= found if isinstance(found, dict) else {metric.columns[0]: found}
    return values


def too_small(name: str, group: Group, size: int, min_group_size: int) -> MetricRow | None:
    if not group or size >= min_group_size:
        return None
    reason = f"The group has fewer than min_group_size ({min_group_size}) users."
    return MetricRow(name=name, subject="users", group=group, n=size, reason=reason, withheld=True)


def summarize(values: pd.DataFrame, groups: list[tuple[Group, Ints]], min_group_size: int) -> list[MetricRow]:
    """A row for each group of each metric whose columns `values` has."""
    rows = []
    for name, metric in user_metrics().items():
        if set(metric.columns) <= set(values.columns):
            columns = values[list(metric.columns)].to_numpy(np.float64)
            for group, members in groups:
                withheld = too_small(name, group, len(members), min_group_size)
                rows.append(withheld or _row(metric, group, columns[members]))
    return rows


def _row(metric: UserMetric, group: Group, columns: Floats) -> MetricRow:
    complete = columns[~np.isnan(columns).any(axis=1)]
    estimate = (
        metric.estimate(*complete.T) if len(complete) else f"No user here has {metric.each_user_needs}."
    )
    outcome = {"reason": estimate} if isinstance(estimate, str) else vars(estimate)
    return MetricRow(name=metric.name, subject="users", group=group, n=len(complete), **outcome)
