"""Deletes rows with the files that nothing else uses. Call `run_pending_deletes` after the commit.

Locks are taken in one order: project, audit, snapshot, then files by id.
"""

from datetime import timedelta

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from recaudit.core.work import split
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.problems import ApiError
from recaudit_service.series.versions import Decision, decided, lock_model
from recaudit_service.tenancy.approvals import require_approval
from recaudit_service.tenancy.events import record
from recaudit_service.tenancy.tables import ApiKey
from recaudit_service.uploads.files.pending_deletes import schedule_delete, schedule_deletes
from recaudit_service.uploads.files.tables import Cause, File, RemovedFile, file_key
from recaudit_service.uploads.snapshots.create import IDS_A_QUERY, lock_files
from recaudit_service.uploads.snapshots.models import Model
from recaudit_service.uploads.snapshots.tables import Snapshot, SnapshotInput

STRAGGLERS = timedelta(minutes=10)


def delete_audit_for(session: Session, key: ApiKey, audit: Audit, reason: str | None = None) -> None:
    """Any finished version may be a baseline or an anchor tomorrow, or be the record of a failure."""
    if audit.status in ("succeeded", "failed") and not audit.benchmark_id:
        require_approval(key, "Deleting a version's audit")
    details = {"version": audit.version, "status": audit.status, "verdict": audit.verdict}
    record(session, key, "audit.deleted", audit.id, model=audit.model, reason=reason, **details)
    delete_audit(session, audit)
    if not audit.benchmark_id:
        model = lock_model(session, audit.project_id, audit.model)
        decided(session, model, Decision("Its audit was deleted", key, reason))


def delete_audit(session: Session, audit: Audit) -> None:
    """Deletes a locked audit, and the inputs that came with it unless another audit uses them."""
    if session.scalar(select(Model.name).where(Model.baseline_id == audit.id).limit(1)):
        detail = (
            f"Audit {audit.id} is a pinned baseline. Unpin it first: DELETE /v1/models/{{name}}/baseline."
        )
        raise ApiError(409, "audit_pinned", detail)
    snapshot = session.get_one(Snapshot, audit.snapshot_id, with_for_update=True)
    schedule_delete(session, audit.project_id, audit.storage_key)
    if audit.stored_bytes is None and audit.attempt:
        # A worker may still write before it learns that the audit is gone.
        schedule_delete(session, audit.project_id, audit.storage_key, STRAGGLERS)
    session.delete(audit)
    session.flush()
    if snapshot.made_for_audit and not audit_using(session, snapshot):
        delete_snapshot(session, snapshot)


def delete_snapshot(session: Session, snapshot: Snapshot) -> None:
    """Deletes a locked snapshot that no audit uses."""
    file_ids = lock_files(session, snapshot)
    session.execute(delete(SnapshotInput).where(SnapshotInput.snapshot_id == snapshot.id))
    session.expire(snapshot, ["parts"])
    session.delete(snapshot)
    session.flush()
    is_unused = (File.expected_uses == 0) & ~exists().where(SnapshotInput.file_id == File.id)
    for rows in split(len(file_ids), IDS_A_QUERY):
        deleted = session.scalars(
            delete(File).where(File.id.in_(file_ids[rows]), is_unused).returning(File.id)
        )
        schedule_deletes(
            session, snapshot.project_id, [file_key(snapshot.project_id, each) for each in deleted]
        )


def delete_file(session: Session, file: File) -> None:
    """Deletes a locked file that no snapshot uses."""
    schedule_delete(session, file.project_id, file.storage_key)
    session.delete(file)


def remove_file(session: Session, file: File, cause: Cause) -> None:
    """Takes a locked file from the snapshots that use it, and leaves word of why."""
    session.execute(update(SnapshotInput).where(SnapshotInput.file_id == file.id).values(file_id=None))
    session.add(RemovedFile(id=file.id, project_id=file.project_id, cause=cause))
    delete_file(session, file)


def audit_using(session: Session, snapshot: Snapshot) -> str | None:
    return session.scalar(select(Audit.id).where(Audit.snapshot_id == snapshot.id).limit(1))


def snapshot_using(session: Session, file: File) -> str | None:
    return session.scalar(select(SnapshotInput.snapshot_id).where(SnapshotInput.file_id == file.id).limit(1))
