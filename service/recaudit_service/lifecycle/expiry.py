"""Removes uploads and per-user tables that have aged, and uploads that nothing uses. Reports stay."""

import logging
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, select, union

from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.deletion import remove_file
from recaudit_service.lifecycle.outputs import remove_user_rows
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.containment import contained
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import UNFINISHED
from recaudit_service.series.versions import AUDIT_ORDER, next_references
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.models import Model
from recaudit_service.uploads.snapshots.tables import Snapshot, SnapshotInput

log = logging.getLogger(__name__)


def apply_retention(backend: Backend) -> None:
    settings = backend.settings
    forgotten = File.last_used_at < now() - timedelta(seconds=settings.unused_file_seconds)
    _remove_files(backend, forgotten & ~exists().where(SnapshotInput.file_id == File.id))
    if settings.retention_days:
        cutoff = now() - timedelta(days=settings.retention_days)
        _remove_files(backend, (File.last_used_at < cutoff) & File.id.not_in(_spared_files()))
        _remove_user_rows(backend, cutoff)


def _remove_files(backend: Backend, expired: ColumnElement[bool]) -> None:
    with backend.database.read() as session:
        file_ids = session.scalars(select(File.id).where(expired)).all()
    for file_id in file_ids:
        with contained(file_id), backend.database.write() as session:
            file = session.get(File, file_id, with_for_update=True)
            # Asked again under the lock that any new use takes.
            if file and session.scalar(select(File.id).where(File.id == file_id, expired)):
                remove_file(session, file, "retention")
                log.info("Retention removed %s", file_id)


def _remove_user_rows(backend: Backend, cutoff: datetime) -> None:
    expired = select(Audit.id).filter_by(status="succeeded", user_rows_removed_by=None)
    expired = expired.where(Audit.finished_at < cutoff, Audit.id.not_in(_spared_audits()))
    with backend.database.read() as session:
        models = session.execute(expired.with_only_columns(Audit.project_id, Audit.model).distinct()).all()
        needed = {each.id for model in models for each in next_references(session, *model)}
        audit_ids = [audit_id for audit_id in session.scalars(expired) if audit_id not in needed]
    for audit_id in audit_ids:
        with contained(audit_id), backend.database.write() as session:
            audit = session.get(Audit, audit_id, with_for_update=True)
            if audit and session.scalar(expired.where(Audit.id == audit_id)):
                remove_user_rows(audit, "retention")


def _spared_audits() -> Select[Any]:
    """Unfinished audits and the baselines that they name, pinned baselines, and each model's newest."""
    versions = select(Audit.id).filter_by(status="succeeded", benchmark_id=None)
    newest = _newest_of_each_model(versions, Audit, *AUDIT_ORDER)
    unfinished = [
        select(column).where(Audit.status.in_(UNFINISHED)) for column in (Audit.id, Audit.baseline_id)
    ]
    return _without_nulls(newest, select(Model.baseline_id), *unfinished)


def _spared_files() -> Select[Any]:
    newest = _newest_of_each_model(select(Snapshot.id), Snapshot, Snapshot.data_as_of, Snapshot.id)
    snapshots = _without_nulls(newest, select(Audit.snapshot_id).where(Audit.id.in_(_spared_audits())))
    return _without_nulls(select(SnapshotInput.file_id).where(SnapshotInput.snapshot_id.in_(snapshots)))


def _newest_of_each_model(ids: Select[Any], kind: type[Audit | Snapshot], *order: Any) -> Select[Any]:
    ids = ids.where(kind.project_id == Model.project_id, kind.model == Model.name).correlate(Model)
    newest = ids.order_by(*(column.desc() for column in order)).limit(1)
    return select(newest.scalar_subquery().label("id")).select_from(Model)


def _without_nulls(*selections: Select[Any]) -> Select[Any]:
    """Their union. One null would make NOT IN match nothing."""
    column = union(*selections).subquery().c[0]
    return select(column).where(column.is_not(None))
