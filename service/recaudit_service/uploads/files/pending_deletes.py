"""Deletes from storage what the database has let go of."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from recaudit.core.work import split
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import Base, new_id, now
from recaudit_service.platform.outages import StorageUnavailable
from recaudit_service.tenancy.tables import InProject

ROWS_AT_ONCE = 500

log = logging.getLogger(__name__)


class PendingDelete(InProject, Base):
    """A storage key to delete. It commits with the change that frees the key, so no crash leaks a file."""

    __tablename__ = "discards"

    id: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str]
    due_at: Mapped[datetime] = mapped_column(default=now, index=True)


def schedule_delete(
    session: Session, project_id: str, key: str, after: timedelta = timedelta()
) -> PendingDelete:
    row = PendingDelete(id=new_id("dis"), project_id=project_id, key=key, due_at=now() + after)
    session.add(row)
    return row


def schedule_deletes(session: Session, project_id: str, keys: list[str]) -> None:
    if keys:
        session.execute(
            insert(PendingDelete),
            [{"id": new_id("dis"), "project_id": project_id, "key": key} for key in keys],
        )


def run_pending_deletes(backend: Backend, project_id: str | None = None) -> bool:
    """Says whether all that is due was deleted. The scheduler tries the rest again."""
    due = select(PendingDelete).where(PendingDelete.due_at <= now())
    with backend.database.read() as session:
        rows = session.scalars(due.filter_by(project_id=project_id) if project_id else due).all()
    try:
        deleted = sum(_delete(backend, rows[some]) for some in split(len(rows), ROWS_AT_ONCE))
    except StorageUnavailable:
        log.exception("Could not delete from storage")
        return False
    return deleted == len(rows)


def _delete(backend: Backend, rows: Sequence[PendingDelete]) -> int:
    """How many were deleted. Those are struck off even if storage then fails."""
    done = []
    try:
        for row in rows:
            try:
                backend.storage.delete(row.key)
                done.append(row.id)
            except OSError:
                log.exception("Could not delete %s", row.key)
    finally:
        if done:
            with backend.database.write() as session:
                session.execute(delete(PendingDelete).where(PendingDelete.id.in_(done)))
    return len(done)
