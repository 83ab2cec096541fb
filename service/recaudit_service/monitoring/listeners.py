"""What follows when an audit ends, a monitor's run ends or someone decides, in that same transaction."""

from functools import partial

from sqlalchemy.orm import Session

from recaudit.report.schema import Report
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.alerts.causes import audit_ending
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.monitoring.monitors.pulls import note_audited
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.monitoring.state.breaches import Breach, has_recovered
from recaudit_service.monitoring.state.outcomes import add_outcome
from recaudit_service.monitoring.sync import check_soon, sync_alerts
from recaudit_service.monitoring.webhooks.outbox import announce
from recaudit_service.platform.jobs import Job
from recaudit_service.series.versions import Decision, is_backfilled, lock_model
from recaudit_service.uploads.snapshots.models import Model


def on_job_ended(session: Session, job: Job) -> None:
    if isinstance(job, Audit) and not job.benchmark_id and not is_backfilled(job):
        _announce_finished(session, job)
        # One that succeeded is followed up with its report.
        if job.monitor_id and job.status != "succeeded":
            sync_alerts(session, lock_model(session, job.project_id, job.model))
    elif isinstance(job, MonitorRun) and not job.backfill and (job.error or job.unchanged):
        monitor = session.get_one(Monitor, job.monitor_id)
        sync_alerts(session, lock_model(session, monitor.project_id, monitor.model))


def on_report_saved(session: Session, audit: Audit, report: Report) -> None:
    if audit.benchmark_id or is_backfilled(audit):
        return
    model = lock_model(session, audit.project_id, audit.model)
    monitor = session.get(Monitor, audit.monitor_id, populate_existing=True) if audit.monitor_id else None
    if monitor and monitor.inputs:
        note_audited(session, monitor, audit)
    add_outcome(session, audit, report)
    sync_alerts(session, model, partial(_why_not_recovered, report))


def on_decided(session: Session, model: Model, decision: Decision | None) -> None:
    if decision:
        sync_alerts(session, model, lambda alert: decision)
    else:
        check_soon(session, model)


def _why_not_recovered(report: Report, alert: Alert) -> Decision | None:
    kept = [Breach.model_validate(each) for each in alert.details.get("breaches", ()) if "result" in each]
    if not (unmended := {each.metric for each in kept if not has_recovered(each, report)}):
        return None
    checks = [check for rule in report.rules if rule.metric in unmended for check in rule.checks]
    if any(check.waived for check in checks):
        return Decision("The check still does not pass, but it is waived")
    if any(check.result == "fail" for check in checks):
        return Decision("The check still fails, and counts toward another alert")
    return Decision("The check has been loosened, or is no longer made")


def _announce_finished(session: Session, audit: Audit) -> None:
    data = {name: getattr(audit, name) for name in ("id", "model", "version", "labels", "status", "verdict")}
    code = audit.error and audit.error["code"]
    data |= {"error_code": code, "monitor": audit.monitor_id, "message": audit_ending(audit)}
    announce(session, audit.project_id, "audit.finished", audit.id, data)
