"""Deletes from storage what the database has let go of."""

import logging
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.outages import StorageUnavailable
from recaudit_service.uploads.files.discard_table import Discard

log = logging.getLogger(__name__)


def discard(session: Session, project_id: str, key: str, after: timedelta = timedelta()) -> Discard:
    row = Discard(id=new_id("dis"), project_id=project_id, key=key, due_at=now() + after)
    session.add(row)
    return row


def delete_discarded(backend: Backend, project_id: str | None = None) -> bool:
    """Says whether all that is due was deleted. The scheduler tries the rest again."""
    due = select(Discard).where(Discard.due_at <= now())
    with backend.database.read() as session:
        rows = session.scalars(due.filter_by(project_id=project_id) if project_id else due).all()
    complete = True
    for row in rows:
        try:
            backend.storage.delete(row.key)
        except (StorageUnavailable, OSError) as error:
            log.exception("Could not delete %s", row.key)
            if isinstance(error, StorageUnavailable):
                return False
            complete = False
        else:
            with backend.database.write() as session:
                session.execute(delete(Discard).where(Discard.id == row.id))
    return complete
