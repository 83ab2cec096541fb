"""Starts a monitor's runs."""

from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from recaudit.pipeline.options import Options
from recaudit_service.audits.submit import add_audit, check_queue
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.schedule import next_run
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.jobs import UNFINISHED, publish
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.versions import newest_snapshot
from recaudit_service.uploads.snapshots.tables import Snapshot

KEPT_FOR = timedelta(days=30)
# Others may still add rows that refer to the monitor.
LOCK = {"key_share": True}


def schedule_next(monitor: Monitor) -> None:
    """Counts from now, so any number of missed runs is made up by one."""
    monitor.next_run_at = next_run(monitor.cron, monitor.timezone, now())


def last_run(session: Session, monitor: Monitor) -> MonitorRun | None:
    runs = select(MonitorRun).filter_by(monitor_id=monitor.id)
    return session.scalar(runs.order_by(MonitorRun.id.desc()).limit(1))


def unfinished_run(session: Session, monitor: Monitor) -> MonitorRun | None:
    """The last run, if it or its audit is still queued or running."""
    run = last_run(session, monitor)
    job = session.get(Audit, run.audit_id) if run and run.audit_id else run
    return run if job and job.status in UNFINISHED else None


def run_now(backend: Backend, project_id: str, monitor_id: str) -> MonitorRun:
    with backend.database.write() as session:
        monitor = Monitor.of_project(session, project_id, monitor_id, with_for_update=LOCK)
        check_queue(session, project_id, backend.settings)
        waiting = last_run(session, monitor)
        # A pull that has not begun will find the same files.
        run = waiting if waiting and waiting.status == "queued" else _add_run(session, monitor, None)
        if run is None:
            raise ApiError(409, "no_snapshot", f"The model {monitor.model!r} has no snapshot to audit yet.")
    _publish(backend, run)
    return run


def start_due_runs(backend: Backend) -> None:
    """A run is added in the transaction that moves the schedule on, so two schedulers never double it."""
    due = select(Monitor).where(Monitor.next_run_at <= now())
    with backend.database.read() as session:
        # A monitor that is still busy stays due, and catches up when it is free.
        ids = [monitor.id for monitor in session.scalars(due).all() if not unfinished_run(session, monitor)]
    for monitor_id in ids:
        with backend.database.write() as session:
            free = due.filter_by(id=monitor_id).with_for_update(skip_locked=True, key_share=True)
            monitor = session.scalar(free)
            if monitor is None:
                continue
            run = _add_run(session, monitor, monitor.next_run_at)
            schedule_next(monitor)
            old = delete(MonitorRun).where(MonitorRun.created_at < now() - KEPT_FOR)
            session.execute(old.filter_by(monitor_id=monitor_id).where(MonitorRun.status.not_in(UNFINISHED)))
        if run:
            _publish(backend, run)


def queue_audit(session: Session, monitor: Monitor, run: MonitorRun, snapshot: Snapshot) -> Audit:
    """Ends the run by handing the snapshot to an audit."""
    policy = {"policy": monitor.policy} if monitor.policy else {}
    # Limits are left to the audit: if one has been lowered since, it fails and alerts.
    audit = add_audit(session, snapshot, Options.model_validate(monitor.options | policy))
    audit.monitor_id = monitor.id
    session.flush()
    run.audit_id = audit.id
    run.settle(session, "succeeded")
    return audit


def _add_run(session: Session, monitor: Monitor, scheduled_for: datetime | None) -> MonitorRun | None:
    """None if there is nothing to audit yet. Pulling may be slow, so that is left to a worker."""
    snapshot = None if monitor.inputs else newest_snapshot(session, monitor.project_id, monitor.model)
    if snapshot is None and not monitor.inputs:
        return None
    run = MonitorRun(
        id=new_id("run"), project_id=monitor.project_id, monitor_id=monitor.id, scheduled_for=scheduled_for
    )
    session.add(run)
    if snapshot:
        queue_audit(session, monitor, run, snapshot)
    return run


def _publish(backend: Backend, run: MonitorRun) -> None:
    if run.audit_id:
        publish(backend, Audit, run.audit_id)
    else:
        publish(backend, MonitorRun, run.id)
