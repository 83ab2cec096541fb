"""Chooses the item groups that a report shows."""

from dataclasses import dataclass

from recaudit.gate.item_causes import counterparts, share_changes
from recaudit.gate.phrases import group_of
from recaudit.report.changes import Change
from recaudit.report.rows import Group
from recaudit.report.schema import Report
from recaudit.stats.search.thresholds import is_threshold

MOST_SHOWN = 6
LEAST_VISIBLE = 0.001

Bars = list[tuple[str, float, float]]


@dataclass(frozen=True)
class ItemSide:
    short: dict[str, Bars]
    """By key, the groups furthest below their due: that, and their share of the places."""
    lost: Bars
    """This and `gained` have the share before and after."""
    gained: Bars

    def __bool__(self) -> bool:
        return bool(self.short or self.lost or self.gained)


def item_side(report: Report) -> ItemSide:
    changes = share_changes(report)
    failing = [
        rule.group for rule in report.rules if rule.result == "fail" and rule.metric.startswith("exposure_")
    ]
    clear = [each for each in changes if _is_clear(each)]
    lead = next(
        (each for group in failing for each in changes if each.group == group), clear[0] if clear else None
    )
    if lead is None:
        return ItemSide(_below_their_due(report), [], [])
    gained = (lead.change or 0) > 0
    alike = [each for each in (clear[::-1] if gained else clear) if each.group.keys() == lead.group.keys()]
    alike = [lead, *(each for each in alike if each is not lead and ((each.change or 0) > 0) == gained)]
    sides = _bars(alike), _bars(counterparts(clear, lead.group, gained))
    return ItemSide(_below_their_due(report), *(sides[::-1] if gained else sides))


def _is_clear(change: Change) -> bool:
    low, high = change.interval or (0, 0)
    return low * high > 0 and abs(change.change or 0) >= LEAST_VISIBLE


def _bars(changes: list[Change]) -> Bars:
    return [(_name(each.group), each.before or 0, each.after or 0) for each in changes[:MOST_SHOWN]]


def _name(group: Group) -> str:
    label = next(iter(group.values()))
    return (
        label
        if label and "@new" not in group and not is_threshold(label)
        else group_of("exposure_share", group)
    )


def _below_their_due(report: Report) -> dict[str, Bars]:
    rows = [row for row in report.metrics if len(row.group) == 1 and row.value is not None]
    dues = {tuple(row.group.items()): row.value or 0 for row in rows if row.name == "due_share"}
    found: dict[str, Bars] = {}
    for row in (row for row in rows if row.name == "exposure_share" and row.interval):
        due, share = dues.get(tuple(row.group.items()), 0), row.value or 0
        if row.interval and row.interval[1] < due and due - share >= LEAST_VISIBLE:
            found.setdefault(next(iter(row.group)), []).append((_name(row.group), due, share))
    keys = sorted(found, key=lambda key: key != "provider")[:2]
    return {key: sorted(found[key], key=lambda bar: bar[2] - bar[1])[:MOST_SHOWN] for key in keys}
