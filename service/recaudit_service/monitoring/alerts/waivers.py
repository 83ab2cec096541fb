"""Tells of a waiver that has ended while a check that it covered still fails."""

from sqlalchemy.orm import Session

from recaudit.gate.phrases import group_name
from recaudit.gate.waivers import covering, waived_subject
from recaudit.report import rules
from recaudit.report.rules import Check, RuleResult
from recaudit.report.schema import Report
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.states import fire, firing, resolve
from recaudit_service.series.decision_tables import Waiver
from recaudit_service.series.standing import deciding_audits
from recaudit_service.series.waivers import active_waivers, terms_of
from recaudit_service.uploads.snapshots.models import Model

Failure = tuple[Audit, RuleResult, Check]


def on_waiver_ended(session: Session, model: Model, waiver: Waiver) -> None:
    if any(alert.details["waiver"] == waiver.id for alert in firing(session, model, kind="waiver_ended")):
        return
    terms = terms_of(waiver)
    if not (failures := _uncovered(session, model, terms, ("fail",))):
        return
    audit, rule, check = failures[0]
    ended = "was withdrawn" if waiver.state == "withdrawn" else "has ended"
    version = f"version {audit.version}" if audit.version else "the newest version"
    where = f" for {group_name(check.group)}" if check.group and check.group != terms.group else ""
    message = (
        f"The waiver of {waived_subject(terms)} {ended}, and {version} still fails that check{where}: "
        f"{check.value:z.3f} against a bound of {rule.bound:g}. It was granted because: {waiver.reason}"
    )
    details = {"waiver": waiver.id, "metric": waiver.metric, "group": check.group}
    fire(session, model, "waiver_ended", message.replace("\0", " "), audit_id=audit.id, details=details)


def resolve_settled(session: Session, model: Model) -> None:
    """Resolves those whose checks now pass, have left the policy or are waived again."""
    for alert in firing(session, model, kind="waiver_ended"):
        terms = terms_of(session.get_one(Waiver, alert.details["waiver"]))
        if not _uncovered(session, model, terms, ("fail", "inconclusive")):
            resolve(session, alert)


def follow_waivers(session: Session, model: Model, report: Report) -> None:
    """A waiver may have ended between the judging of a report and its saving."""
    resolve_settled(session, model)
    for used in report.waivers:
        if (waiver := session.get_one(Waiver, used.id)).ended_at:
            on_waiver_ended(session, model, waiver)


def on_version_accepted(session: Session, model: Model, audit: Audit) -> None:
    resolve_settled(session, model)


def forget_waivers(session: Session, model: Model) -> None:
    for alert in firing(session, model, kind="waiver_ended"):
        resolve(session, alert)


def _uncovered(
    session: Session, model: Model, ended: rules.Waiver, results: tuple[str, ...]
) -> list[Failure]:
    """The newest version's checks that the waiver was about, and that no active one covers."""
    active = active_waivers(session, model.project_id, model.name)
    audits = deciding_audits(session, model.project_id, model.name)
    return [
        (audit, rule, check)
        for audit in audits
        for rule in load_report(session, audit).rules
        # An accepted version's changes are no breach.
        if rule.metric == ended.metric and not (audit.accepted and rule.kind == "max_worsening")
        for check in rule.checks
        if check.result in results
        and ((ended.group or {}).items() <= check.group.items() or (check.value is None and not check.group))
        and not covering(active, rule.metric, rule.kind, check)
    ]
