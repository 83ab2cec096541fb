"""Judges stored audits again."""

from dataclasses import replace

from sqlalchemy.orm import Session

from recaudit.gate.audited import Audited
from recaudit.gate.comparison import compare
from recaudit.gate.judging import judge_audit
from recaudit.gate.policy import Policy
from recaudit.report.changes import Comparison
from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.series.comparing import compare_with, stored
from recaudit_service.series.versions import anchor_of
from recaudit_service.series.waivers import active_waivers


def sides_of(backend: Backend, *audits: Audit | None) -> list[Audited | None]:
    """Each as one side of a comparison, under its id and version. An audit given twice is one object."""
    distinct = {audit.id: audit for audit in audits if audit}
    sides = {
        key: replace(stored(backend, each), id=key, version=each.version) for key, each in distinct.items()
    }
    return [sides[audit.id] if audit else None for audit in audits]


def judged_again(backend: Backend, audit: Audit, policy: Policy, baseline: Audit | None = None) -> Report:
    """By default against the audits that the report was compared with. It reads their per-user tables."""
    current = stored(backend, audit)
    comparison, drift = current.report.comparison, current.report.drift
    if baseline:
        comparison = compare_with(backend, current, baseline)
    with backend.database.read() as session:
        baseline = baseline or _audit_of(session, comparison)
        waivers = active_waivers(session, audit.project_id, audit.model)
        anchor = None
        if policy.has_drift:
            anchor = _audit_of(session, drift) if drift else anchor_of(session, audit)
    earlier, oldest = sides_of(backend, baseline, anchor)
    if oldest and drift is None:
        drift = comparison if oldest is earlier else compare(current, oldest, pairs=0)
    report = current.report.model_copy(update={"comparison": comparison, "drift": drift})
    return judge_audit(replace(current, report=report), policy, earlier, oldest, waivers=waivers)


def _audit_of(session: Session, comparison: Comparison | None) -> Audit | None:
    return session.get(Audit, comparison.baseline) if comparison and comparison.baseline else None
