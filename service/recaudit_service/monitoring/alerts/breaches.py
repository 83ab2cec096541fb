"""Keeps a model's policy alerts in step with its newest report.

An alert holds its breaches, the checks that failed. It resolves when each has passed or left the policy.
An inconclusive or skipped check neither fires nor resolves, so a value near its bound does not flap.
"""

import json
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.gate.phrases import group_name
from recaudit.report.rows import Group
from recaudit.report.rules import Check, RuleResult, Severity
from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.states import fire, firing, resolve, tell
from recaudit_service.monitoring.alerts.tables import Alert, AlertKind
from recaudit_service.uploads.snapshots.models import Model

KINDS: dict[Severity, AlertKind] = {"fail": "policy_failed", "warn": "policy_warned"}
AS_A_PASS = {"result": "pass"}
QUOTED_RULES = 5
QUOTED_CAUSES = 2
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


def watched_groups(session: Session, project_id: str, name: str) -> list[Group]:
    """The groups of the model's standing breaches, which the search must judge again."""
    alerts = select(Alert).filter_by(project_id=project_id, model=name, state="firing")
    found = session.scalars(alerts.where(Alert.kind.in_(KINDS.values())))
    return [breach["group"] for alert in found for breach in alert.details["breaches"]]


def on_change_accepted(session: Session, model: Model, audit: Audit) -> None:
    """An accepted version is the new baseline, so its changes are no breach. Its values may still be."""
    for kind in KINDS.values():
        for alert in firing(session, model, kind=kind):
            breaches = alert.details["breaches"]
            _keep(
                session,
                alert,
                [b for b in breaches if (b["kind"], b.get("audit")) != ("max_worsening", audit.id)],
            )


def _follow(session: Session, model: Model, audit: Audit, report: Report, severity: Severity) -> None:
    rules = [rule for rule in report.rules if rule.severity == severity]
    checked = [(_breach(rule, check, audit), check) for rule in rules for check in rule.checks]
    # A waived check is no breach, and clears one as a pass does.
    checked = [
        (breach, check.model_copy(update=AS_A_PASS) if check.waived else check) for breach, check in checked
    ]
    alerts = firing(session, model, kind=KINDS[severity])
    known: list[Breach] = alerts[0].details["breaches"] if alerts else []
    began = {_identity(breach): breach["since"] for breach in known if "since" in breach}
    failing = {_identity(breach): breach for breach, check in reversed(checked) if check.result == "fail"}
    found = [breach | {"since": began.get(key, breach["since"])} for key, breach in reversed(failing.items())]
    news: dict[str, Any] = {"monitor_id": audit.monitor_id, "audit_id": audit.id}
    if not alerts:
        if found:
            message = _message(audit, report, severity, found)
            fire(session, model, KINDS[severity], message, **news, details={"breaches": found})
        return
    passed = {_identity(breach) for breach, check in checked if check.result == "pass"}
    seen = {_identity(breach) for breach, _ in checked}
    unsure = {_identity(breach) for breach, check in checked if check.result == "inconclusive"}
    unsure |= {_identity(breach) for breach, check in checked if check.unsure} - passed
    # A rule that could not look has no check for the breach's group.
    blind = {
        _rule_of(breach)
        for breach, check in checked
        if check.result == "inconclusive" and check.value is None
    }
    unsearched = {_rule_of(_breach(rule, rule, audit)) for rule in rules if rule.cells == 0}

    def stands(breach: Breach) -> bool:
        key = _identity(breach)
        # Monitors may differ in options and policy, so only its own monitor clears a breach.
        if breach["monitor"] not in (None, audit.monitor_id):
            return True
        if key in failing:
            return False
        if audit.monitor_id != breach["monitor"] and not _as_strict(rules, breach):
            return True
        if key in seen:
            return key in unsure
        return (
            breach["monitor"] != audit.monitor_id
            or _rule_of(breach) in blind
            or (breach.get("searched", False) and _rule_of(breach) in unsearched)
        )

    alert, breaches = alerts[0], found + list(filter(stands, known))
    _keep(session, alert, breaches)
    changed = set(map(_identity, breaches)) != set(map(_identity, known))
    if breaches and changed:
        alert.message = _message(audit, report, severity, found) if found else _standing_message(breaches)
        for name, value in news.items() if found else ():
            setattr(alert, name, value)
        tell(session, alert, "alert.updated")


def _as_strict(rules: list[RuleResult], breach: Breach) -> bool:
    sign = -1 if breach["kind"] == "min" else 1
    alike = [rule for rule in rules if (rule.metric, rule.kind, rule.drift) == _rule_of(breach)]
    return any(sign * rule.bound <= sign * breach["bound"] for rule in alike)


def _keep(session: Session, alert: Alert, breaches: list[Breach]) -> None:
    if breaches:
        alert.details = {"breaches": breaches}
    else:
        resolve(session, alert)


def _breach(rule: RuleResult, check: Check, audit: Audit) -> Breach:
    return (
        rule.model_dump(include={"metric", "kind", "bound", "drift"})
        | check.model_dump(mode="json", include={"group", "value", "interval", "searched"})
        | {
            "monitor": audit.monitor_id,
            "audit": audit.id,
            "since": {"audit": audit.id, "version": audit.version},
        }
    )


def _rule_of(breach: Breach) -> tuple[str, str, bool]:
    return breach["metric"], breach["kind"], breach.get("drift", False)


def _identity(breach: Breach) -> str:
    """A gap between declared groups belongs to its grouping, whichever group is worst today."""
    by_grouping = breach["kind"] == "max_gap" and not breach.get("searched")
    return json.dumps(
        [*_rule_of(breach), sorted(breach["group"]) if by_grouping else breach["group"]], sort_keys=True
    )


def _message(audit: Audit, report: Report, severity: Severity, found: list[Breach]) -> str:
    failed = [
        rule
        for rule in report.rules
        if (rule.result, rule.severity) == ("fail", severity) and not rule.waived
    ]
    began = {_identity(breach): breach["since"] for breach in found}
    sentences = []
    for rule in failed[:QUOTED_RULES]:
        since = began[_identity(_breach(rule, rule, audit))]
        is_older = since["audit"] != audit.id and since["version"]
        sentences.append(rule.message + (f" It began at version {since['version']}." if is_older else ""))
    subject = f"Version {audit.version}" if audit.version else "The newest version"
    outcome = "fails its policy" if severity == "fail" else "breaks a warning rule"
    more = [f"And {len(failed) - QUOTED_RULES} more."] if len(failed) > QUOTED_RULES else []
    causes = report.causes[0].lines[:QUOTED_CAUSES] if report.causes else []
    # Labels come from uploads, and PostgreSQL stores no NUL.
    return " ".join([f"{subject} {outcome}.", *sentences, *more, *causes]).replace("\0", " ")


def _standing_message(breaches: list[Breach]) -> str:
    """For breaches that the newest report did not find again, and could not clear."""

    def named(breach: Breach) -> str:
        version = breach.get("since", {}).get("version")
        return f"{breach['metric']} for {group_name(breach['group'])}" + (
            f", since version {version}" if version else ""
        )

    return f"Not yet shown to have recovered: {'; '.join(map(named, breaches[:QUOTED_RULES]))}.".replace(
        "\0", " "
    )
