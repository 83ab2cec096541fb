"""Pulls a monitor's `uri` sources and queues their audit."""

from datetime import datetime

from recaudit.core.errors import InputError
from recaudit.inputs.window import Window, written
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.pulls import run_digest, same_snapshot, standing_audit
from recaudit_service.monitoring.monitors.rolling import (
    note_sources,
    pull_window,
    recent_copies,
    rolling_window,
)
from recaudit_service.monitoring.monitors.runs import queue_audit
from recaudit_service.monitoring.monitors.schedule import next_run
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import ApiError
from recaudit_service.uploads.snapshots.create import add_snapshot, keep_files, store_inputs
from recaudit_service.uploads.snapshots.requests import SnapshotRequest
from recaudit_workers.runtime.lease import Lease


def run_monitor_job(lease: Lease[MonitorRun]) -> None:
    with lease.locked() as (session, run):
        monitor = session.get_one(Monitor, run.monitor_id)
    if (window := rolling_window(monitor)) and "impressions" in monitor.inputs:
        _run_rolling(lease, monitor, window, run.scheduled_for or run.created_at, run.backfill)
        return
    request = SnapshotRequest(model=monitor.model, inputs=monitor.inputs)
    lease.progress("pulling", 0.0)
    try:
        inputs = store_inputs(lease.backend, monitor.project_id, request)
    except ApiError as error:
        raise InputError(error.problem.code, error.problem.detail) from None
    with lease.locked() as (session, run):
        # Unchanged files are no new version. That is how a stalled export comes to alert.
        if snapshot := same_snapshot(session, monitor, inputs):
            keep_files(session, snapshot, were_uploaded=True)
        else:
            snapshot = add_snapshot(session, monitor.project_id, request, inputs)
        run.digest = run_digest(session, monitor, snapshot)
        if run.scheduled_for and (last := standing_audit(session, monitor, run.digest)):
            run.audit_id, run.unchanged = last.id, True
            run.settle(session, "succeeded")
            return
        audit = queue_audit(session, monitor, run, snapshot)
    publish(lease.backend, Audit, audit.id)


def _renewal(monitor: Monitor, after: datetime) -> datetime:
    return min(next_run(monitor.cron, monitor.timezone, after), next_run("@daily", "UTC", after))


def _run_rolling(
    lease: Lease[MonitorRun], monitor: Monitor, window: Window, end: datetime, is_backfill: bool
) -> None:
    """Each scheduled window is a version, even if its files are the last one's."""
    labels = {"backfill": "true"} if is_backfill else {}
    request = SnapshotRequest(
        model=monitor.model, version=written(end), labels=labels, data_as_of=end, inputs=monitor.inputs
    )
    with lease.locked() as (session, _):
        copies = recent_copies(session, monitor)
    lease.progress("pulling", 0.0)
    try:
        inputs = pull_window(lease.backend, monitor.project_id, request, window, end, copies)
    except ApiError as error:
        raise InputError(error.problem.code, error.problem.detail) from None
    with lease.locked() as (session, run):
        note_sources(run, monitor)
        same = None if run.scheduled_for else same_snapshot(session, monitor, inputs)
        # Asking again with the same files is the same version, until a day ends or a run is due.
        if same and same.data_as_of <= end < _renewal(monitor, same.data_as_of):
            keep_files(session, snapshot := same, were_uploaded=True)
        else:
            snapshot = add_snapshot(session, monitor.project_id, request, inputs)
        audit = queue_audit(session, monitor, run, snapshot)
    publish(lease.backend, Audit, audit.id)
