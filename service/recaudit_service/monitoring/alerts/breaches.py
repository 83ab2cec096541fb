"""Keeps a model's policy alerts in step with its newest report.

An alert holds its breaches, the checks that failed. It resolves when each has passed or left the policy.
An inconclusive check neither fires nor resolves, so a value that hovers at its bound does not flap.
"""

import json
from typing import Any

from sqlalchemy.orm import Session

from recaudit.report.rules import Check, RuleResult, Severity
from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.states import fire, firing, resolve, tell
from recaudit_service.monitoring.alerts.tables import Alert, AlertKind
from recaudit_service.uploads.snapshots.models import Model

KINDS: dict[Severity, AlertKind] = {"fail": "policy_failed", "warn": "policy_warned"}
QUOTED_RULES = 5
Breach = dict[str, Any]


def follow_report(session: Session, model: Model, audit: Audit, report: Report) -> None:
    _follow(session, model, audit, report, "fail")
    # A failure says enough. Warnings wait until the model passes again.
    if report.verdict != "fail":
        _follow(session, model, audit, report, "warn")


def forget_breaches(session: Session, model: Model, monitor_id: str | None) -> None:
    """Drops what a monitor found (or with None, the other audits), since nothing will check it again."""
    for kind in KINDS.values():
        for alert in firing(session, model, kind=kind):
            _keep(
                session, alert, [each for each in alert.details["breaches"] if each["monitor"] != monitor_id]
            )


def _follow(session: Session, model: Model, audit: Audit, report: Report, severity: Severity) -> None:
    rules = [rule for rule in report.rules if rule.severity == severity]
    checked = [(_breach(rule, check, audit), check.result) for rule in rules for check in rule.checks]
    found = [breach for breach, result in checked if result == "fail"]
    alerts = firing(session, model, kind=KINDS[severity])
    news: dict[str, Any] = {
        "message": _message(audit, rules, severity),
        "monitor_id": audit.monitor_id,
        "audit_id": audit.id,
    }
    if not alerts:
        if found:
            fire(session, model, KINDS[severity], **news, details={"breaches": found})
        return
    alert, known = alerts[0], alerts[0].details["breaches"]
    seen = {_identity(breach) for breach, _ in checked}
    unsure = {_identity(breach) for breach, result in checked if result == "inconclusive"}
    # A rule that found nothing to measure has no check for the breach's group.
    blind = {
        (rule.metric, rule.kind) for rule in rules if rule.result == "inconclusive" and len(rule.checks) == 1
    }

    def stands(breach: Breach) -> bool:
        key = _identity(breach)
        # Monitors may differ in options, so only its own monitor clears a breach.
        if breach["monitor"] not in (None, audit.monitor_id):
            return True
        if key in seen:
            return key in unsure
        return breach["monitor"] != audit.monitor_id or (breach["metric"], breach["kind"]) in blind

    _keep(session, alert, found + list(filter(stands, known)))
    if set(map(_identity, found)) - set(map(_identity, known)):
        for name, value in news.items():
            setattr(alert, name, value)
        tell(session, alert, "alert.updated")


def _keep(session: Session, alert: Alert, breaches: list[Breach]) -> None:
    if breaches:
        alert.details = {"breaches": breaches}
    else:
        resolve(session, alert)


def _breach(rule: RuleResult, check: Check, audit: Audit) -> Breach:
    return (
        rule.model_dump(include={"metric", "kind", "bound"})
        | check.model_dump(mode="json", include={"group", "value", "interval"})
        | {"monitor": audit.monitor_id}
    )


def _identity(breach: Breach) -> str:
    """A gap belongs to its grouping, whichever group is worst today."""
    group = sorted(breach["group"]) if breach["kind"] == "max_gap" else breach["group"]
    return json.dumps([breach["metric"], breach["kind"], group], sort_keys=True)


def _message(audit: Audit, rules: list[RuleResult], severity: Severity) -> str:
    failed = [rule.message for rule in rules if rule.result == "fail"]
    subject = f"Version {audit.version}" if audit.version else "The newest version"
    outcome = "fails its policy" if severity == "fail" else "breaks a warning rule"
    more = [f"And {len(failed) - QUOTED_RULES} more."] if len(failed) > QUOTED_RULES else []
    # Labels come from uploads, and PostgreSQL stores no NUL.
    return " ".join([f"{subject} {outcome}.", *failed[:QUOTED_RULES], *more]).replace("\0", " ")
