"""Says what took an item group's places, or whose places it took."""

from typing import Any

from recaudit.gate.phrases import items_named, percent
from recaudit.report.changes import Cause, Change, Moved
from recaudit.report.rows import Group
from recaudit.report.schema import Report
from recaudit.stats.search.thresholds import is_threshold

MOST_MOVED = 5
MOST_QUOTED = 3


def share_changes(report: Report) -> list[Change]:
    """Of item groups, from the one that lost most places to the one that gained most."""
    changes = report.comparison.changes if report.comparison else []
    shares = [each for each in changes if each.name == "exposure_share" and each.change is not None]
    return sorted(shares, key=lambda each: each.change or 0)


def counterparts(changes: list[Change], group: Group, gained: bool) -> list[Change]:
    """The groups of its key that moved most the other way. Thresholds overlap, so they get categories."""
    keys = {"category"} if "@new" in group or any(map(is_threshold, group.values())) else set(group)
    alike = [each for each in changes if set(each.group) == keys and each.group != group]
    moved = [each for each in alike if each.change and (each.change < 0) == gained]
    return (moved if gained else moved[::-1])[:MOST_MOVED]


def item_causes(report: Report, inputs: list[str]) -> list[Cause]:
    """For the first item group that fails each rule on places."""
    changes, causes = share_changes(report), list[Cause]()
    rules = [rule for rule in report.rules if rule.result == "fail" and not rule.waived and not rule.drift]
    for rule in [rule for rule in rules if rule.severity == "fail"] or rules:
        own = next((each for each in changes if each.group == rule.group), None)
        if (
            own is None
            or not rule.metric.startswith("exposure_")
            or any(c.group == own.group for c in causes)
        ):
            continue
        gained = (own.change or 0) > 0
        others = [
            Moved(name=", ".join(each or "(blank)" for each in other.group.values()), **_sides(other))
            for other in counterparts(changes, own.group, gained)
        ]
        lines = [
            f"The share of list places that goes to {items_named(own.group)} ({own.n:,} of them) went from "
            f"{percent(own.before or 0)} to {percent(own.after or 0)}."
        ]
        if others:
            quoted = (
                f"“{each.name}” {percent(each.before)} → {percent(each.after)}"
                for each in others[:MOST_QUOTED]
            )
            lines.append(f"{'Who lost most' if gained else 'What took their places'}: {'; '.join(quoted)}.")
        assert report.comparison
        causes.append(
            Cause(
                group=own.group,
                subject="items",
                users=report.comparison.shared_users or report.data["users"],
                against="same_users" if own.paired else "baseline_users",
                items=others,
                inputs=inputs,
                lines=lines + inputs,
            )
        )
    return causes


def _sides(change: Change) -> dict[str, Any]:
    return {"before": change.before, "after": change.after}
