"""Pulls a monitor's `uri` sources and queues their audit."""

from recaudit.core.errors import InputError
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.runs import queue_audit
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.jobs import publish
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.versions import newest_snapshot
from recaudit_service.uploads.snapshots.create import add_snapshot, store_inputs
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
        snapshot = newest_snapshot(session, monitor.project_id, monitor.model)
        # Unchanged files are no new version. That is how a stalled export comes to alert.
        held = snapshot and sorted((part.role, part.file_id or "") for part in snapshot.parts)
        if snapshot is None or held != sorted((role, source.file) for role, source in inputs):
            snapshot = add_snapshot(session, monitor.project_id, request, inputs)
        audit = queue_audit(session, monitor, run, snapshot)
    publish(lease.backend, Audit, audit.id)
