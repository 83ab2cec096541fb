"""Tells whether what a monitor pulled is new."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.core.build import build_key
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.series.versions import newest_snapshot
from recaudit_service.series.waivers import active_waivers
from recaudit_service.uploads.snapshots.create import StoredInputs
from recaudit_service.uploads.snapshots.models import Model
from recaudit_service.uploads.snapshots.tables import Snapshot

REMEMBERED_FILES = 5000


def same_snapshot(session: Session, monitor: Monitor, inputs: StoredInputs) -> Snapshot | None:
    """The snapshot of these very files: the last that the monitor could audit, or the model's newest."""
    pulled = sorted((role, source.file, source.name or "") for role, source in inputs)
    good = last_good_audit(session, monitor)
    for snapshot in (
        session.get(Snapshot, good.snapshot_id) if good else None,
        newest_snapshot(session, monitor.project_id, monitor.model),
    ):
        # Names count, since a partition's value is in its folder's name.
        if snapshot and pulled == sorted((p.role, p.file_id or "", p.name) for p in snapshot.parts):
            return snapshot
    return None


def run_digest(session: Session, monitor: Monitor, snapshot: Snapshot) -> str | None:
    """None if the audit depends on when it runs, as one of a window that moves does."""
    if (monitor.options.get("window") or {}).get("last"):
        return None
    model = session.get_one(Model, {"project_id": monitor.project_id, "name": monitor.model})
    policy = monitor.policy or monitor.options.get("policy") or model.policy
    causes = [snapshot.id, monitor.options, policy, model.baseline_id]
    causes += [waiver.id for waiver in active_waivers(session, monitor.project_id, monitor.model)]
    return build_key(*causes)


def standing_audit(session: Session, monitor: Monitor, digest: str | None) -> Audit | None:
    """The monitor's last succeeded audit, if a run with this digest would only repeat it."""
    if digest is None or (audit := last_good_audit(session, monitor)) is None:
        return None
    made_it = select(MonitorRun.id).filter_by(monitor_id=monitor.id, audit_id=audit.id, digest=digest)
    return audit if session.scalar(made_it.limit(1)) else None


def last_good_audit(session: Session, monitor: Monitor) -> Audit | None:
    audits = select(Audit).filter_by(
        project_id=monitor.project_id, model=monitor.model, monitor_id=monitor.id, status="succeeded"
    )
    return session.scalar(audits.order_by(Audit.id.desc()).limit(1))


def note_audited(session: Session, monitor: Monitor, audit: Audit) -> None:
    """Data is fresh if it could be audited and has a file not seen before. A restored folder has none."""
    snapshot = session.get_one(Snapshot, audit.snapshot_id)
    hashes = [part.file.sha256[:16] for part in snapshot.parts if part.file]
    seen = monitor.seen_files or []
    if set(hashes) - set(seen):
        monitor.fresh_at = max(snapshot.created_at, monitor.fresh_at or snapshot.created_at)
    monitor.seen_files = list(dict.fromkeys([*hashes, *seen]))[:REMEMBERED_FILES]
