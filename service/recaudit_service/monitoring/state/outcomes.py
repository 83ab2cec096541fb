"""Keeps the little of each report that a model's state needs, so that no page has to load reports."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from recaudit.gate.caveats import INCOMPLETE
from recaudit.gate.disclosure import shareable_causes
from recaudit.gate.phrases import names_of
from recaudit.render.html.reading import in_words
from recaudit.report.rows import Group
from recaudit.report.schema import Report
from recaudit_service.audits.reports.store import load_report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.tables import Alert, Outcome
from recaudit_service.monitoring.state.breaches import Breach, breaches_after
from recaudit_service.series.versions import AUDIT_ORDER, comes_before, not_backfilled, series

QUOTED_CAUSES = 3


def live_audits(project_id: str, name: str) -> Select[Any]:
    """Newest version first. A backfill says nothing about the model now."""
    return series(project_id, name).where(not_backfilled())


def add_outcome(session: Session, audit: Audit, report: Report) -> None:
    earlier = live_audits(audit.project_id, audit.model).where(comes_before(audit, AUDIT_ORDER))
    known = breaches_of(session, session.scalar(earlier.limit(1)), None)
    if audit.monitor_id:
        own = session.scalar(earlier.filter_by(monitor_id=audit.monitor_id).limit(1))
        known += breaches_of(session, own, audit.monitor_id)
    session.add(_outcome(audit, report, known))


def breaches_of(session: Session, audit: Audit | None, monitor_id: str | None) -> list[Breach]:
    """Those of this monitor (None for audits that were sent directly) that stood after the audit."""
    return breaches_in(outcome_of(session, audit), monitor_id) if audit else []


def breaches_in(outcome: Outcome, monitor_id: str | None) -> list[Breach]:
    return [Breach.model_validate(each) for each in outcome.breaches if each["monitor"] == monitor_id]


def outcome_of(session: Session, audit: Audit) -> Outcome:
    return session.get(Outcome, audit.id) or _outcome_of_an_earlier_release(session, audit)


def _outcome_of_an_earlier_release(session: Session, audit: Audit) -> Outcome:
    """Those releases kept a model's breaches in its alerts alone."""
    severities = {"policy_failed": "fail", "policy_warned": "warn"}
    alerts = select(Alert).filter_by(project_id=audit.project_id, model=audit.model, state="firing")
    known = [
        Breach.model_validate(
            {"audit": alert.audit_id, "since": {"audit": alert.audit_id, "version": None}}
            | {"severity": severities[alert.kind]}
            | each
        )
        for alert in session.scalars(alerts.where(Alert.kind.in_(severities)))
        for each in alert.details["breaches"]
        if each["monitor"] in (None, audit.monitor_id)
    ]
    outcome = _outcome(audit, load_report(session, audit), known)
    # It is stored if the session is one that writes.
    session.info.setdefault("outcomes", {})[audit.id] = outcome
    return outcome


def store_outcomes_of_earlier_releases(session: Session) -> None:
    session.add_all(session.info.pop("outcomes", {}).values())


def _outcome(audit: Audit, report: Report, known: list[Breach]) -> Outcome:
    with names_of(report):
        breaches = breaches_after(audit, report, known)
    return Outcome(
        audit_id=audit.id,
        project_id=audit.project_id,
        breaches=[each.model_dump(mode="json") for each in breaches],
        causes=list(map(in_words, shareable_causes(report)[:QUOTED_CAUSES])),
        missing=[in_words(each.message) for each in report.warnings if each.code in INCOMPLETE],
    )


def failed_groups(session: Session, audits: Sequence[Audit]) -> defaultdict[str, list[Group]]:
    """By metric, the groups that failed a rule in any of these audits, the latest first."""
    kept = select(Outcome.breaches).where(Outcome.audit_id.in_([audit.id for audit in audits]))
    groups = defaultdict(list)
    for breaches in session.scalars(kept.order_by(Outcome.audit_id.desc())):
        for breach in breaches:
            groups[breach["metric"]].append(breach["group"])
    return groups


def passed_by_waiver(session: Session, audits: Sequence[Audit]) -> set[str]:
    kept = session.scalars(select(Outcome).where(Outcome.audit_id.in_([audit.id for audit in audits])))
    breaches = (each for outcome in kept for each in outcome.breaches)
    return {each["audit"] for each in breaches if each["waived"] and each["severity"] == "fail"}
