"""What the baseline saw and an audit does not. Leaving something out must never be a way to pass."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import betainc

from recaudit.gate.audited import Audited, row_key
from recaudit.gate.comparison.item_groups import NOTABLE_SHARE, SHARE
from recaudit.gate.comparison.item_labels import NAMED_KEYS, ItemLabels
from recaudit.gate.phrases import group_name
from recaudit.metrics.metric import ItemGroupMetric
from recaudit.metrics.registry import METRICS, user_metrics
from recaudit.report.changes import BlindSpot, Change
from recaudit.report.rows import Group, MetricRow, scope_of, users_of
from recaudit.report.schema import Report

BY_CHANCE = 0.001
MOST_NAMED = 20


def blind_spots(
    current: Audited, baseline: Audited, items: ItemLabels | None, paired: list[Change]
) -> list[BlindSpot]:
    gone = list(_gone_groups(current.report, baseline.report))
    return [
        *_metrics(current.report, baseline.report),
        *_groupings(current.report, baseline.report),
        *(_lost_labels(items, baseline.report, paired) if items else ()),
        *_hidden_groups(current, baseline),
        *gone,
        *_gone_values(current, baseline, [spot.group for spot in gone]),
        *_fewer_users(current.report, baseline.report),
        *_search(current, baseline),
    ]


def halved(before: Any, after: Any, all_before: float, all_after: float, tests: int) -> Any:
    """Whether a count and its share have both halved, beyond chance. The counts may be arrays."""
    # Were nothing amiss, each of its members would fall on the later side with this chance.
    chance = all_after / max(all_before + all_after, 1)
    as_few = betainc(np.maximum(before, 1), np.add(after, 1), 1 - chance)
    is_half = (after <= before / 2) & (after * all_before <= before * all_after / 2)
    return is_half & (as_few < BY_CHANCE / max(tests, 1))


def gone_message(group: Group, metric: str | None, before: int, after: int) -> str:
    needs = user_metrics()[metric].each_user_needs if metric in user_metrics() else None
    among = f"users with {needs}" if needs and metric != "served_share" else "users"
    who = f"The group {group_name(group)} is" if group else "Most are"
    how = "mostly gone" if after and group else "gone"
    return f"{who} {how} from the {among}: {after:,} now, {before:,} in the baseline."


def _metrics(current: Report, baseline: Report) -> Iterator[BlindSpot]:
    had, has = (
        {row.name: None for row in side.metrics if row.value is not None} for side in (baseline, current)
    )
    for name in had:
        if name not in has and name in METRICS:
            section = getattr(METRICS[name], "section", None) or name
            why = [each.reason for each in current.skipped if each.section == section]
            message = " ".join([f"The baseline has {name}, and this audit does not.", *why[:1]])
            yield BlindSpot(cause="metric", metric=name, message=message)


def _comes_and_goes(row: MetricRow) -> bool:
    """Whether another column of `items` forms any group depends on its values."""
    return isinstance(METRICS[row.name], ItemGroupMetric) and row.group.keys().isdisjoint(NAMED_KEYS)


def _groupings(current: Report, baseline: Report) -> Iterator[BlindSpot]:
    def shapes(report: Report) -> dict[Any, Group]:
        return {
            (row.name, frozenset(row.group), *scope_of(row.group).items()): row.group
            for row in report.metrics
            if row.name in METRICS and not _comes_and_goes(row)
        }

    has = shapes(current)
    names = {shape[0] for shape in has}
    for shape, group in shapes(baseline).items():
        if shape not in has and shape[0] in names:
            what = [f"groups by {' and '.join(users_of(group))}"] * bool(users_of(group))
            what += [group_name(scope_of(group))] * bool(scope_of(group))
            message = f"The baseline has {' in '.join(what)}, and this audit does not."
            yield BlindSpot(cause="grouping", metric=shape[0], group=group, message=message)


def _lost_labels(items: ItemLabels, baseline: Report, paired: list[Change]) -> Iterator[BlindSpot]:
    """Paired lists are judged under the baseline's labels, but the next version would no longer be."""
    judged = {row_key(each.name, each.group) for each in paired}
    for key, before in items.before.items():
        (had, then), (has, now) = (each.among(items.is_shared) for each in (before, items.now[key]))
        if 2 * now < then or 2 * len(has) < len(had):
            message = (
                f"Most items have lost their {key}: of those in both catalogues, {now:,} have one, and "
                f"{then:,} had in the baseline."
                if 2 * now < then
                else f"Most values of {key} are gone: the items in both catalogues have {len(has):,}, and "
                f"had {len(had):,} in the baseline."
            )
            yield BlindSpot(cause="grouping", metric=SHARE, group={key: None}, message=message)
            continue
        lost = had.difference(items.now[key].names)
        for row in baseline.metrics if lost else ():
            is_lost = row.name == SHARE and row.group.keys() == {key} and row.group[key] in lost
            if is_lost and (row.value or 0) >= NOTABLE_SHARE and row_key(SHARE, row.group) not in judged:
                message = f"No item has {group_name(row.group)} now, though its items are still there."
                yield BlindSpot(cause="grouping", metric=SHARE, group=row.group, message=message)


def _hidden_groups(current: Audited, baseline: Audited) -> Iterator[BlindSpot]:
    now, then = current.option("min_group_size"), baseline.option("min_group_size")
    seen = {row_key("", entry.group) for entry in baseline.report.groups if entry.size >= then}
    for entry in sorted(current.report.groups, key=lambda entry: -entry.size):
        if then <= entry.size < now and row_key("", entry.group) in seen:
            message = (
                f"options.min_group_size is {now:,}, which hides {group_name(entry.group)} "
                f"({entry.size:,} users). It was {then:,} in the baseline."
            )
            yield BlindSpot(cause="hidden", group=entry.group, message=message)


def _is_named(group: Group) -> bool:
    """Built-in groups are cut at quantiles, so their sizes say little."""
    return not any(key.startswith("@") for key in group)


def _gone_groups(current: Report, baseline: Report) -> Iterator[BlindSpot]:
    sizes = {row_key("", entry.group): entry.size for entry in current.groups}
    groupings = {frozenset(entry.group) for entry in current.groups}
    totals = [side.data.get("users", 0) for side in (baseline, current)]
    smallest = baseline.provenance.get("options", {}).get("min_group_size", 1)
    for entry in sorted(baseline.groups, key=lambda entry: -entry.size):
        if _is_named(entry.group) and frozenset(entry.group) in groupings and entry.size >= smallest:
            size = sizes.get(row_key("", entry.group), 0)
            if halved(entry.size, size, totals[0], totals[1], len(baseline.groups)):
                message = gone_message(entry.group, None, entry.size, size)
                yield BlindSpot(cause="users", group=entry.group, message=message)


def _gone_values(current: Audited, baseline: Audited, gone: list[Group]) -> Iterator[BlindSpot]:
    """Groups that are still there, but have lost what a metric needs, such as their holdout."""
    if current.option("sample_users") != baseline.option("sample_users"):
        return
    names = user_metrics()
    after, before = (
        {row_key(row.name, row.group): row for row in side.report.metrics if row.name in names}
        for side in (current, baseline)
    )
    for key, old in sorted(before.items(), key=lambda entry: (not entry[1].group, -entry[1].n)):
        new, overall = after.get(key), row_key(old.name, {})
        if new is None or new.withheld or old.value is None or old.group in gone or not _is_named(old.group):
            continue
        if old.group and overall in before and overall in after:
            totals = before[overall].n, after[overall].n
        else:
            totals = _measured(baseline.report), _measured(current.report)
        if halved(old.n, new.n, *totals, len(baseline.report.groups)):
            message = gone_message(old.group, old.name, old.n, new.n)
            yield BlindSpot(cause="users", metric=old.name, group=old.group, message=message)


def _measured(report: Report) -> int:
    return report.data.get("sampled_users") or report.data.get("users", 0)


def _fewer_users(current: Report, baseline: Report) -> Iterator[BlindSpot]:
    """With few enough users no harm can be shown, and `unsure: skip` would pass anything."""
    before, after = _measured(baseline), _measured(current)
    if halved(before, after, 1, 1, 1):
        message = f"This audit measured {after:,} users, and the baseline {before:,}."
        yield BlindSpot(cause="users", message=message)


def _search(current: Audited, baseline: Audited) -> Iterator[BlindSpot]:
    had, has = baseline.report.searched_columns, current.report.searched_columns
    now, then = current.option("min_group_size"), baseline.option("min_group_size")
    if had is None:
        return
    if has is None:
        option = (
            "search_columns is empty"
            if current.option("search_columns") == []
            else "store_user_rows is false"
        )
        yield BlindSpot(cause="search", message=f"The baseline could be searched, but now options.{option}.")
    elif lost := sorted(set(had) - set(has)):
        message = f"These columns of the baseline's users are missing: {', '.join(lost[:MOST_NAMED])}."
        yield BlindSpot(cause="search", message=message)
    elif now > then:
        message = f"options.min_group_size is {now:,}, which hides cells. It was {then:,} in the baseline."
        yield BlindSpot(cause="search", message=message)
