"""Changes in per-user metrics, paired on the users that two audits share.

It goes twice through the tables, a part at a time: for each group's totals, then for what depends on them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from recaudit.core.arrays import Floats, Ints
from recaudit.core.kernels.threads import map_blocks
from recaudit.core.sampling import measured
from recaudit.core.sums import total
from recaudit.gate.audited import Audited, row_key
from recaudit.gate.comparison.changes import measured_change
from recaudit.gate.comparison.embedding import JointEmbedding
from recaudit.gate.rescoring import ACCURACY, Rescored, has_new_holdout
from recaudit.gate.user_table import SAMPLE_ORDER, Pairing, Part, UserTable
from recaudit.metrics.metric import Sample, UserMetric
from recaudit.metrics.registry import user_metrics
from recaudit.report.changes import Change
from recaudit.report.outputs import GROUP_PREFIX
from recaudit.report.rows import Group
from recaudit.stats import intervals
from recaudit.stats.groups import GroupKey, Groups
from recaudit.stats.lineup import Lineup
from recaudit.stats.moments import KEPT_VALUES, TIE, Moments, Quantiles, count_untied

WORTH_THREADS = 50_000
Columns = list[Floats]
Samples = Iterable[tuple[UserMetric, Any, Columns, Columns]]
Totals = dict[
    tuple[str, GroupKey | None], tuple[tuple[Moments, ...], tuple[Moments, ...], tuple[Quantiles, ...]]
]
"""By metric and group: its columns before and after, and the middles of those whose ties matter."""
Spreads = dict[tuple[str, GroupKey | None], tuple[tuple[Moments, ...], tuple[int, ...]]]
"""The influences of the change and of each side, and the untied users. For None, the squared moves."""


@dataclass(frozen=True)
class UserChanges:
    shared: int
    changes: list[Change]


@dataclass(frozen=True)
class SharedUsers:
    """One part's users who are in both tables, in the same order on each side."""

    before: dict[str, Floats]
    after: dict[str, Floats]
    groups: list[tuple[Group, Ints]]
    count: int

    @cached_property
    def _lineup(self) -> Lineup:
        return Lineup.of(
            {tuple(group.items()): rows for group, rows in self.groups if group or not self._is_unsampled}
        )

    @cached_property
    def _is_unsampled(self) -> bool:
        """If so, the group of everyone has the columns as they are."""
        return any(not group and len(rows) == self.count for group, rows in self.groups)

    def samples(self, metrics: list[UserMetric]) -> Samples:
        """For each metric and group, the columns of the users who have every value. None is all of them."""
        for metric in metrics:
            columns = [side[name] for side in (self.before, self.after) for name in metric.columns]
            complete, width = ~np.isnan(sum(columns)), len(metric.columns)
            if not complete.any():
                continue
            everyone = columns if complete.all() else [each[complete] for each in columns]
            yield metric, None, everyone[:width], everyone[width:]
            if self._is_unsampled:
                yield metric, (), everyone[:width], everyone[width:]
            lineup = self._lineup.among(complete) if self._lineup.sizes else self._lineup
            lined = [lineup.take(each) for each in columns]
            for key, rows in lineup.places.items():
                yield (
                    metric,
                    key,
                    [each[rows] for each in lined[:width]],
                    [each[rows] for each in lined[width:]],
                )


def user_changes(current: Audited, baseline: Audited, on_new_holdout: bool = False) -> UserChanges | None:
    """A change for each metric and group in which the shared users can stand for the group.

    `on_new_holdout` asks only for accuracy, with the baseline's lists scored on a holdout that has changed.
    """
    before, after = UserTable.of(baseline), UserTable.of(current)
    if before is None or after is None or (on_new_holdout and not has_new_holdout(before, after)):
        return None
    columns, joint = set(before.columns) & set(after.columns), None
    if on_new_holdout:
        columns &= ACCURACY.keys()
    elif {side.report.stereotyping.get("basis") for side in (current, baseline)} == {"embeddings"}:
        joint = JointEmbedding.of(current, baseline)
        columns -= set() if joint else {"list_mix"}
    metrics = [metric for metric in user_metrics().values() if set(metric.columns) <= columns]
    values = {name for metric in metrics for name in metric.columns}
    labels = {name for name in before.columns + after.columns if name.startswith(GROUP_PREFIX)}
    kind = Rescored if on_new_holdout else Pairing
    with kind(before, after, values | labels | ({"items"} if joint else set())) as pairing:
        parts = partial(map, lambda part: _shared(part, values, joint, current, baseline), pairing)
        if pairing.is_whole:
            count, (totals, spreads) = (users := next(parts())).count, paired_sums(users, metrics)
        else:
            count, totals = total((users.count, _totals(users.samples(metrics))) for users in parts())
            spreads = total(_spreads(users.samples(metrics), totals) for users in parts())
    return UserChanges(count, list(_changes(metrics, totals, spreads, current, baseline, on_new_holdout)))


def _shared(
    part: Part, values: set[str], joint: JointEmbedding | None, current: Audited, baseline: Audited
) -> SharedUsers:
    old, new = part.shared(None if joint or "items" not in part.before.schema.names else "items")
    before: dict[str, Floats] = {name: np.asarray(old[name], np.float64) for name in values}
    after: dict[str, Floats] = {name: np.asarray(new[name], np.float64) for name in values}
    if joint and "list_mix" in values:
        before, after = joint.remeasured(before, after, old["items"], new["items"])
    # Users keep the baseline's labels, so that a group never changes because its members did.
    labels = {
        column.removeprefix(GROUP_PREFIX): side[column].to_pandas()
        for side in (new, old)
        for column in side.schema.names
        if column.startswith(GROUP_PREFIX)
    }
    # The label of a user's lists, such as a surface, is no trait: both sides' lists must have it.
    for key in labels if "lists" in current.report.data else ():
        if not key.startswith("@") and all(GROUP_PREFIX + key in side.schema.names for side in (old, new)):
            now = new[GROUP_PREFIX + key].to_pandas().astype(object)
            then = labels[key].astype(object)
            labels[key] = then.where((then == now) | (then.isna() & now.isna()), "(moved)")
    groupings = {
        frozenset(size.group): tuple(size.group)
        for side in (baseline, current)
        for size in side.report.groups
    }
    groups = list(Groups(pd.DataFrame(labels, index=range(len(old))), list(groupings.values())))
    # A sampled audit's table also holds extra users for small groups, who would bias any other group.
    samples = [
        (rows[SAMPLE_ORDER].to_numpy(), side.option("sample_users"))
        for rows, side in ((old, baseline), (new, current))
        if SAMPLE_ORDER in rows.schema.names
    ]
    if samples:
        groups = [
            (group, members[np.all([measured(order[members], size) for order, size in samples], axis=0)])
            for group, members in groups
        ]
    return SharedUsers(before, after, groups, len(old))


def _has_influences(metric: UserMetric) -> bool:
    return metric.is_ratio or type(metric).influences is not UserMetric.influences


def _tied_columns(metric: UserMetric, before: Columns, after: Columns) -> Columns:
    """Those whose ties matter: the change and, for some metrics, each side."""
    return [after[0] - before[0], *([before[0], after[0]] if metric.counts_ties else [])]


def paired_sums(users: SharedUsers, metrics: list[UserMetric]) -> tuple[Totals, Spreads]:
    """Both passes over users who are all at hand, so that each column is gathered only once."""

    def summed(some: slice) -> tuple[Totals, Spreads]:
        totals = _totals(samples := list(users.samples(metrics[some])))
        return totals, _spreads(samples, totals)

    block = 1 if users.count > WORTH_THREADS else len(metrics) + 1
    return total([({}, {}), *map_blocks(summed, len(metrics), block)])


def _totals(samples: Samples) -> Totals:
    sums: Totals = {}
    for metric, key, before, after in samples:
        # A value that most users are tied at is the median of a few thousand of them too.
        few = [[each[:: 1 + len(each) // KEPT_VALUES] for each in side] for side in (before, after)]
        middles = () if key is None else tuple(map(Quantiles.of, _tied_columns(metric, *few)))
        sums[metric.name, key] = tuple(map(Moments.of, before)), tuple(map(Moments.of, after)), middles
    return sums


def _spreads(samples: Samples, totals: Totals) -> Spreads:
    sums: Spreads = {}
    for metric, key, before, after in samples:
        old_totals, new_totals, middles = totals[metric.name, key]
        with np.errstate(divide="ignore", invalid="ignore"):
            old, new = (
                metric.influences(*before, whole=old_totals),
                metric.influences(*after, whole=new_totals),
            )
            if key is None:
                sums[metric.name, key] = (
                    (Moments.of((new - old)[np.abs(after[0] - before[0]) > TIE] ** 2),),
                    (),
                )
            else:
                tied = zip(_tied_columns(metric, before, after), middles, strict=True)
                untied = tuple(count_untied(column, middle.median) for column, middle in tied)
                # A mean's influences are its own values, whose moments the first pass has.
                sides = (Moments.of(old), Moments.of(new)) if _has_influences(metric) else ()
                sums[metric.name, key] = (Moments.of(new - old), *sides), untied
    return sums


def _changes(
    metrics: list[UserMetric],
    totals: Totals,
    spreads: Spreads,
    current: Audited,
    baseline: Audited,
    any_share: bool,
) -> Iterator[Change]:
    smallest = max(current.option("min_group_size"), baseline.option("min_group_size"), 2)
    # The baseline's count where it has one, since the groups are its own.
    counts = {
        row_key(row.name, row.group): row.n for side in (current, baseline) for row in side.report.metrics
    }
    by_name = {metric.name: metric for metric in metrics}
    for (name, key), spread in spreads.items():
        if key is None:
            continue
        # A few users who stayed say less about a group than its two whole reports do.
        group, paired = dict(key), spread[0][0].count
        if paired >= max(
            smallest if group else 2, 0 if any_share else counts.get(row_key(name, group), 0) / 2
        ):
            yield from paired_change(by_name[name], group, totals, spreads, typical_jump(name, spreads))


def typical_jump(name: str, spreads: Spreads) -> float:
    """How far a user moves who moves at all. A group in which nobody moved may have missed such users."""
    return float(np.nan_to_num(np.sqrt(spreads[name, None][0][0].mean)))


def paired_change(
    metric: UserMetric, group: Group, totals: Totals, spreads: Spreads, jump: float
) -> Iterator[Change]:
    """Nothing if either side has no value."""
    key = metric.name, tuple(group.items())
    (before, after, _), ((moved, *sides), untied) = totals[key], spreads[key]
    old_spread, new_spread = sides or (before[0], after[0])
    old = metric.conclude(Sample(before, old_spread, *untied[1:2]))
    new = metric.conclude(Sample(after, new_spread, *untied[2:3]))
    if not isinstance(old, str) and not isinstance(new, str):
        unseen = intervals.unseen_among(moved.count, untied[0], jump)
        interval = intervals.around(new.value - old.value, moved, unseen).interval
        yield measured_change(metric.name, group, old, new, interval, moved.count, True)
