"""Whether a model passes now."""

from sqlalchemy.orm import Session

from recaudit_service.audits.tables import Audit
from recaudit_service.series.versions import latest_audit, series

WORST_FIRST = ("fail", "inconclusive", "pass", None)


def deciding_audit(session: Session, project_id: str, name: str) -> Audit | None:
    """The newest version's audit with the worst verdict, among each monitor's last and the last other one.

    So a looser policy, or an audit with none, never hides a failure.
    """
    audits = deciding_audits(session, project_id, name)
    worst = min(audits, key=lambda audit: WORST_FIRST.index(audit.verdict), default=None)
    return worst or latest_audit(session, project_id, name)


def deciding_audits(session: Session, project_id: str, name: str) -> list[Audit]:
    """The newest version's judged audits: each monitor's last, and the last other one."""
    latest = latest_audit(session, project_id, name)
    if latest is None:
        return []
    judged = series(project_id, name).where(
        Audit.snapshot_id == latest.snapshot_id, Audit.verdict.is_not(None)
    )
    last: dict[str | None, str] = {}
    for monitor_id, audit_id in session.execute(judged.with_only_columns(Audit.monitor_id, Audit.id)):
        last.setdefault(monitor_id, audit_id)
    return list(session.scalars(judged.where(Audit.id.in_(last.values()))))
