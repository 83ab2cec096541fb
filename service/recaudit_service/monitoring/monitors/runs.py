"""Starts a monitor's runs."""

from datetime import datetime, timedelta

from pydantic import ValidationError
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.pipeline.options import Options
from recaudit_service.audits.submit import add_audit, check_queue
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.schedule import next_run
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.containment import contained
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.jobs import UNFINISHED, publish
from recaudit_service.platform.outages import store_down
from recaudit_service.platform.problems import ApiError, problem
from recaudit_service.series.versions import lock_model, newest_snapshot
from recaudit_service.uploads.snapshots.tables import Snapshot

KEPT_FOR = timedelta(days=30)
PUT_OFF = timedelta(minutes=15)
# Others may still add rows that refer to the monitor.
LOCK = {"key_share": True}


def schedule_next(monitor: Monitor) -> None:
    """Counts from now, so any number of missed runs is made up by one."""
    monitor.next_run_at = next_run(monitor.cron, monitor.timezone, now())


def last_run(session: Session, monitor: Monitor) -> MonitorRun | None:
    runs = select(MonitorRun).filter_by(monitor_id=monitor.id, backfill=False)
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
    with backend.database.read() as session:
        due = select(Monitor.id).where(Monitor.next_run_at <= now()).order_by(Monitor.next_run_at)
        ids = session.scalars(due).all()
    for monitor_id in ids:
        with contained(monitor_id):
            try:
                _start(backend, monitor_id)
            except Exception as error:
                if not store_down(error):
                    _put_off(backend, monitor_id, error)
                raise


def _start(backend: Backend, monitor_id: str) -> None:
    """A run is added in the transaction that moves the schedule on, so two schedulers never double it."""
    due = select(Monitor).where(Monitor.id == monitor_id, Monitor.next_run_at <= now())
    with backend.database.read() as session:
        # A monitor that is still busy stays due, and catches up when it is free.
        if (monitor := session.scalar(due)) is None or unfinished_run(session, monitor):
            return
    with backend.database.write() as session:
        monitor = session.scalar(due.with_for_update(skip_locked=True, key_share=True))
        if monitor is None:
            return
        run = _add_run(session, monitor, monitor.next_run_at)
        schedule_next(monitor)
        _prune(session, monitor)
    if run:
        _publish(backend, run)


def _prune(session: Session, monitor: Monitor) -> None:
    old = delete(MonitorRun).where(
        MonitorRun.created_at < now() - KEPT_FOR, MonitorRun.status.not_in(UNFINISHED)
    )
    # The newest that has a digest stays, or a monthly monitor would never find its files unchanged.
    newest = select(func.coalesce(func.max(MonitorRun.id), "")).filter_by(monitor_id=monitor.id)
    kept = session.scalar(newest.where(MonitorRun.digest.is_not(None)))
    session.execute(old.where(MonitorRun.monitor_id == monitor.id, MonitorRun.id != kept))


def _put_off(backend: Backend, monitor_id: str, error: Exception) -> None:
    """Records a failed run, which alerts, and leaves the monitor alone for a while."""
    if isinstance(error, ValidationError | InputError):
        reason = problem(409, "invalid_monitor", "Its options or policy are no longer valid. Replace them.")
    else:
        detail = f"The scheduler hit a {type(error).__name__}. Its log has the cause."
        reason = problem(500, "internal_error", detail)
    with backend.database.write() as session:
        if (seen := session.get(Monitor, monitor_id)) is None:
            return
        lock_model(session, seen.project_id, seen.model)
        due = select(Monitor).where(Monitor.id == monitor_id, Monitor.next_run_at <= now())
        if monitor := session.scalar(due.with_for_update(key_share=True)):
            run = _new_run(session, monitor, monitor.next_run_at)
            run.settle(session, "failed", reason)
            monitor.next_run_at = now() + PUT_OFF
            _prune(session, monitor)


def queue_audit(session: Session, monitor: Monitor, run: MonitorRun, snapshot: Snapshot) -> Audit:
    """Ends the run by handing the snapshot to an audit."""
    policy = {"policy": monitor.policy} if monitor.policy else {}
    # Limits are left to the audit: if one has been lowered since, it fails and alerts.
    options = Options.model_validate(monitor.options | policy)
    # What a monitor pulls is dated to its run, but another's snapshot may be old.
    audit = add_audit(
        session, snapshot, options if monitor.inputs else options.as_of(run.scheduled_for or now())
    )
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
    run = _new_run(session, monitor, scheduled_for)
    if snapshot:
        queue_audit(session, monitor, run, snapshot)
    return run


def _new_run(session: Session, monitor: Monitor, scheduled_for: datetime | None) -> MonitorRun:
    run = MonitorRun(
        id=new_id("run"), project_id=monitor.project_id, monitor_id=monitor.id, scheduled_for=scheduled_for
    )
    session.add(run)
    return run


def _publish(backend: Backend, run: MonitorRun) -> None:
    if run.audit_id:
        publish(backend, Audit, run.audit_id)
    else:
        publish(backend, MonitorRun, run.id)
