"""The checks that stand failed after an audit.

An inconclusive check neither adds a breach nor clears one, so a value near its bound does not flap. A skipped
one clears it only if it is clearly better. Monitors may differ in options and policy, so only its own monitor
clears what a monitor found.
"""

import json
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from recaudit.gate.disclosure import Disclosure, is_too_few
from recaudit.render.html.wording import rule_sentence
from recaudit.report.rows import Group, Interval
from recaudit.report.rules import BoundKind, Check, RuleResult, Severity
from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit

RuleKey = tuple[str, str, bool]


class Origin(BaseModel):
    audit: str
    version: str | None


class Breach(BaseModel):
    metric: str
    kind: BoundKind
    bound: float
    drift: bool = False
    relative: bool = False
    severity: Severity = "fail"
    group: Group
    value: float | None
    interval: Interval | None
    searched: bool = False
    is_private: bool = False
    """It is about so few users that its group and value stay within the project."""
    result: Literal["fail", "inconclusive"] = "fail"
    """An inconclusive check is kept only if it was waived, since it counts once the waiver ends."""
    waived: str | None = None
    message: str | None = None
    """The rule's sentence, if this was its worst check."""
    monitor: str | None
    audit: str
    """The audit that last found it."""
    version: str | None = None
    since: Origin

    @property
    def rule(self) -> RuleKey:
        return self.metric, self.kind, self.drift

    @property
    def identity(self) -> str:
        return _identity(self.rule, self)

    @property
    def excess(self) -> float:
        """How far it lies beyond its bound."""
        return abs((self.value or 0) - self.bound)


def breaches_after(audit: Audit, report: Report, known: Sequence[Breach]) -> list[Breach]:
    """`known` holds those of the audit's own monitor, and those of audits that were sent directly."""
    began = {(each.severity, each.identity): each.since for each in known}
    found: dict[tuple[Severity, str], Breach] = {}
    disclosure = Disclosure(report)
    for rule in report.rules:
        for check in rule.checks:
            if check.result == "fail" or check.waived:
                key = rule.severity, _identity(_key(rule), check)
                breach = _breach(audit, report, rule, check, began.get(key))
                breach.is_private = disclosure.hides(check.group) or is_too_few(check.users)
                breach.message = (
                    None if breach.is_private else breach.message and disclosure.text(breach.message)
                )
                if key not in found or _weight(breach) > _weight(found[key]):
                    found[key] = breach
    earlier = [each for each in known if (each.severity, each.identity) not in found]
    return [*found.values(), *(each for each in earlier if _stands(each, audit, report))]


def has_recovered(breach: Breach, report: Report) -> bool:
    """Whether its check now passes, under a bound that is no looser."""
    return any(
        _is_mended(breach, check)
        for rule in report.rules
        if _is_as_strict(rule, breach)
        for check in rule.checks
        if _identity(breach.rule, check) == breach.identity
    )


def _is_mended(breach: Breach, check: Check) -> bool:
    """A small group may never be shown to pass. It must be in bounds, and surely better than it was."""
    if check.result != "not_judged" or not check.unsure:
        return check.result == "pass"
    if check.value is None or not (check.interval and breach.interval):
        return False
    if breach.kind == "min":
        return check.value >= breach.bound and check.interval[0] > breach.interval[1]
    return check.value <= breach.bound and check.interval[1] < breach.interval[0]


def _stands(breach: Breach, audit: Audit, report: Report) -> bool:
    if breach.monitor != audit.monitor_id:
        return not has_recovered(breach, report)
    if report.verdict is None:
        # Sending a version with no policy must not clear what the last one failed.
        return audit.monitor_id is None
    rules = [rule for rule in report.rules if (_key(rule), rule.severity) == (breach.rule, breach.severity)]
    checks = [check for rule in rules for check in rule.checks]
    if own := [check for check in checks if _identity(breach.rule, check) == breach.identity]:
        is_unsure = any(check.unsure for check in own) and not any(_is_mended(breach, each) for each in own)
        return is_unsure or any(check.result == "inconclusive" for check in own)
    # A rule that could not look has no check for the breach's group.
    is_blind = any(check.result == "inconclusive" and check.value is None for check in checks)
    return is_blind or (breach.searched and any(rule.cells == 0 for rule in rules))


def _is_as_strict(rule: RuleResult, breach: Breach) -> bool:
    sign = -1 if breach.kind == "min" else 1
    is_alike = (_key(rule), rule.relative) == (breach.rule, breach.relative)
    return is_alike and sign * rule.bound <= sign * breach.bound


def _breach(audit: Audit, report: Report, rule: RuleResult, check: Check, since: Origin | None) -> Breach:
    is_worst = (check.group, check.value) == (rule.group, rule.value)
    return Breach(
        **rule.model_dump(include={"metric", "kind", "bound", "drift", "relative", "severity"}),
        **check.model_dump(include={"group", "value", "interval", "searched", "result", "waived"}),
        message=rule_sentence(rule, bool(report.experiment)) if is_worst else None,
        monitor=audit.monitor_id,
        audit=audit.id,
        version=audit.version,
        since=since or Origin(audit=audit.id, version=audit.version),
    )


def _weight(breach: Breach) -> tuple[bool, bool, bool]:
    return not breach.waived, breach.result == "fail", bool(breach.message)


def _key(rule: RuleResult) -> RuleKey:
    return rule.metric, rule.kind, rule.drift


def _identity(rule: RuleKey, check: Check | Breach) -> str:
    """A gap between declared groups belongs to its grouping, whichever group is worst today."""
    by_grouping = rule[1] == "max_gap" and not check.searched
    return json.dumps([*rule, sorted(check.group) if by_grouping else check.group], sort_keys=True)
