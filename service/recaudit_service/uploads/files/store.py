"""Streams uploads to storage."""

import hashlib
from datetime import timedelta
from pathlib import Path
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.outages import StorageUnavailable
from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy.limits import lock_project
from recaudit_service.tenancy.quota import check_storage
from recaudit_service.uploads.files.pending_deletes import PendingDelete, schedule_delete
from recaudit_service.uploads.files.tables import File

CHUNK = 2**20
LONGEST_PUT = timedelta(hours=6)


def store_file(
    backend: Backend, project_id: str, name: str, stream: IO[bytes], size: int | None = None
) -> File:
    """Stores the stream, or returns the project's file with the same bytes. `size` is what was promised."""
    with backend.storage.scratch() as scratch:
        path = Path(scratch, "upload")
        file = File(
            id=new_id("fil"),
            project_id=project_id,
            name="".join(filter(str.isprintable, name))[-200:] or "upload",
            sha256=_copy(stream, path),
            size=path.stat().st_size,
        )
        if size not in (None, file.size):
            raise ApiError(
                400, "incomplete_upload", f"The upload ended after {file.size:,} of {size:,} bytes."
            )
        with backend.database.write() as session:
            if known := _reuse(session, file):
                return known
            check_storage(session, project_id, backend.settings, file.size)
            # If this process dies before the file has its row, the bytes are still deleted.
            cleanup = schedule_delete(session, project_id, file.storage_key, LONGEST_PUT)
        backend.storage.put(path, file.storage_key)
    return _record(backend, file, cleanup.id)


def _copy(stream: IO[bytes], path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("wb") as copy:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
            copy.write(chunk)
    return digest.hexdigest()


def _record(backend: Backend, file: File, cleanup_id: str) -> File:
    with backend.database.write() as session:
        lock_project(session, file.project_id)
        cleanup = session.get(PendingDelete, cleanup_id)
        if cleanup is None or cleanup.due_at <= now():
            raise StorageUnavailable(f"Storing an upload took over {LONGEST_PUT}.")
        if known := _reuse(session, file):
            cleanup.due_at = now()
            return known
        check_storage(session, file.project_id, backend.settings, file.size)
        session.delete(cleanup)
        session.add(file)
        return file


def _reuse(session: Session, file: File) -> File | None:
    same = select(File).where(File.project_id == file.project_id, File.sha256 == file.sha256)
    if known := session.scalar(same.with_for_update()):
        known.expect_use()
    return known
