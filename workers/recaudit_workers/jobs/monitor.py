"""Pulls a monitor's `uri` sources and queues their audit."""

from recaudit.core.errors import InputError
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.pulls import run_digest, same_snapshot, standing_audit
from recaudit_service.monitoring.monitors.runs import queue_audit
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import ApiError
from recaudit_service.uploads.snapshots.create import add_snapshot, lock_files, store_inputs
from recaudit_service.uploads.snapshots.requests import SnapshotRequest
from recaudit_workers.runtime.lease import Lease


def run_monitor_job(lease: Lease[MonitorRun]) -> None:
    with lease.locked() as (session, run):
        monitor = session.get_one(Monitor, run.monitor_id)
    request = SnapshotRequest(model=monitor.model, inputs=monitor.inputs)
    lease.progress("pulling", 0.0)
    try:
        inputs = store_inputs(lease.backend, monitor.project_id, request)
    except ApiError as error:
        raise InputError(error.problem.code, error.problem.detail) from None
    with lease.locked() as (session, run):
        # Unchanged files are no new version. That is how a stalled export comes to alert.
        if snapshot := same_snapshot(session, monitor, inputs):
            for file in lock_files(session, snapshot):
                file.use()
        else:
            snapshot = add_snapshot(session, monitor.project_id, request, inputs)
        run.digest = run_digest(session, monitor, snapshot)
        if run.scheduled_for and (last := standing_audit(session, monitor, run.digest)):
            run.audit_id, run.unchanged = last.id, True
            run.settle(session, "succeeded")
            return
        audit = queue_audit(session, monitor, run, snapshot)
    publish(lease.backend, Audit, audit.id)
