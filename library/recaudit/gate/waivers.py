"""Which checks a waiver covers."""

from collections.abc import Iterable

from recaudit.gate.phrases import group_name, metric_label
from recaudit.report.rules import BoundKind, Check, Waiver
from recaudit.report.schema import Report


def covering(waivers: Iterable[Waiver], metric: str, kind: BoundKind, check: Check) -> Waiver | None:
    """A check that could not be measured is never covered: nobody knows what would be accepted.

    One that is measured but inconclusive is, or a version would be blocked for getting better.
    """
    if check.result not in ("fail", "inconclusive") or check.value is None:
        return None
    sign = -1 if kind == "min" else 1
    for waiver in waivers:
        is_about = waiver.metric == metric and (waiver.group or {}).items() <= check.group.items()
        if is_about and (waiver.limit is None or sign * check.value <= sign * waiver.limit):
            return waiver
    return None


def waives_a_change(report: Report) -> bool:
    """Whether the verdict rests on a waiver of a change rule."""
    changes = (rule for rule in report.rules if rule.kind == "max_worsening" and rule.severity == "fail")
    return any(check.waived for rule in changes for check in rule.checks)


def waived_subject(waiver: Waiver) -> str:
    return metric_label(waiver.metric) + (f" for {group_name(waiver.group)}" if waiver.group else "")
