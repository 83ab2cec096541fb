"""Which of an audit's files are kept."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, update

from recaudit_service.audits.reports.store import USER_OUTPUTS
from recaudit_service.audits.shards import Shard
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now
from recaudit_service.uploads.files.tables import Cause


def remove_user_rows(audit: Audit, cause: Cause) -> None:
    """Hides a locked audit's per-user files at once. `tidy_outputs` deletes them."""
    audit.user_rows_removed_by, audit.stored_bytes = audit.user_rows_removed_by or cause, None


def tidy_outputs(backend: Backend, audit: Audit) -> None:
    """Deletes what an ended audit does not need, such as lost attempts' files, and records what is left."""
    unwanted, kept = USER_OUTPUTS if audit.user_rows_removed_by else (), 0
    for key, size in backend.storage.sizes(audit.storage_key).items():
        folder, _, name = key.rpartition("/")
        if folder == audit.output_key and name not in unwanted:
            kept += size
        else:
            backend.storage.delete(key)
    if not audit.output_key:
        backend.storage.delete(audit.storage_key)
    unchanged = Audit.user_rows_removed_by == audit.user_rows_removed_by
    with backend.database.write() as session:
        tidied = update(Audit).where(Audit.id == audit.id, unchanged, left_by_workers(backend))
        session.execute(tidied.values(stored_bytes=kept))
        session.execute(delete(Shard).where(Shard.audit_id == audit.id))


def left_by_workers(backend: Backend) -> ColumnElement[bool]:
    """The condition that an audit ended so long ago that no worker still writes for it."""
    return Audit.finished_at < now() - timedelta(seconds=backend.settings.lease_seconds)
