"""What follows when an audit or a monitor's run ends, in the transaction that ends it."""

import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.breaches import follow_report, forget_breaches
from recaudit_service.monitoring.alerts.causes import cause_of
from recaudit_service.monitoring.alerts.states import set_monitor_alert
from recaudit_service.monitoring.alerts.waivers import follow_waivers, forget_waivers
from recaudit_service.monitoring.monitors.pulls import note_audited
from recaudit_service.monitoring.monitors.shrinkage import thin_window
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.monitoring.webhooks.outbox import announce
from recaudit_service.platform.jobs import Job
from recaudit_service.series.versions import AUDIT_ORDER, comes_before, is_backfilled, lock_model, series
from recaudit_service.uploads.snapshots.models import Model


def on_job_ended(session: Session, job: Job) -> None:
    if isinstance(job, Audit):
        _audit_ended(session, job)
    elif isinstance(job, MonitorRun) and not job.backfill and (job.error or job.unchanged):
        _run_ended_alone(session, job)


def on_policy_removed(session: Session, model: Model) -> None:
    forget_breaches(session, model, monitor_id=None)
    forget_waivers(session, model)


def _audit_ended(session: Session, audit: Audit) -> None:
    if audit.benchmark_id or is_backfilled(audit):
        return
    code = audit.error and audit.error["code"]
    name = f"The audit of version {audit.version}" if audit.version else "The audit"
    outcome = {"failed": "failed", "cancelled": "was cancelled"}.get(audit.status, "succeeded")
    message = f"{name} {outcome}." + (f" Verdict: {audit.verdict}." if audit.verdict else "")
    if audit.status == "failed" and audit.error:
        message += f" {cause_of(audit.error)}"
    data = {
        field: getattr(audit, field) for field in ("id", "model", "version", "labels", "status", "verdict")
    }
    data |= {"error_code": code, "monitor": audit.monitor_id, "message": message}
    announce(session, audit.project_id, "audit.finished", audit.id, data)
    if audit.monitor_id and audit.status != "cancelled":
        model = lock_model(session, audit.project_id, audit.model)
        if monitor := session.get(Monitor, audit.monitor_id):
            trouble = message if audit.status == "failed" else thin_window(session, audit)
            set_monitor_alert(session, model, monitor.id, "audit_failed", trouble, audit.id, _fault(audit))
            if monitor.inputs and audit.status == "succeeded":
                note_audited(session, monitor, audit)


def on_report_saved(session: Session, audit: Audit, report: Report) -> None:
    if audit.benchmark_id or is_backfilled(audit) or report.verdict is None:
        return
    model = lock_model(session, audit.project_id, audit.model)
    # An older version that is audited late says nothing about the model now.
    later = series(audit.project_id, audit.model).where(
        ~comes_before(audit, AUDIT_ORDER), Audit.snapshot_id != audit.snapshot_id, Audit.verdict.is_not(None)
    )
    if not session.scalar(later.limit(1)) and (
        audit.monitor_id is None or _exists(session, audit.monitor_id)
    ):
        follow_report(session, model, audit, report)
        follow_waivers(session, model, report)


def _run_ended_alone(session: Session, run: MonitorRun) -> None:
    """It made no audit: it failed, or found again the files that it had audited."""
    monitor = session.get_one(Monitor, run.monitor_id)
    model = lock_model(session, monitor.project_id, monitor.model)
    trouble = f"The monitor could not start its audit. {run.error['detail']}" if run.error else None
    set_monitor_alert(session, model, monitor.id, "audit_failed", trouble, cause=_fault(run))


def _fault(job: Job) -> str | None:
    """The same for one fault on any day: its words without their numbers."""
    return re.sub(r"\d[\d,]*", "#", cause_of(job.error)) if job.error else None


def _exists(session: Session, monitor_id: str) -> bool:
    return session.scalar(select(Monitor.id).filter_by(id=monitor_id)) is not None
