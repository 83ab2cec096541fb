"""Streams uploads to storage."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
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
FILES_AT_ONCE, BYTES_AT_ONCE = 500, 2**28
"""Checking the project's limit adds up all its files, so small ones share a check."""


def store_file(
    backend: Backend, project_id: str, name: str, stream: IO[bytes], size: int | None = None
) -> File:
    """Stores the stream, or returns the project's file with the same bytes. `size` is what was promised."""
    with backend.storage.scratch() as scratch:
        file = _received(project_id, name, stream, Path(scratch))
        if size not in (None, file.size):
            raise ApiError(
                400, "incomplete_upload", f"The upload ended after {file.size:,} of {size:,} bytes."
            )
        return _stored(backend, project_id, [file], Path(scratch))[0]


def store_files(
    backend: Backend, project_id: str, streams: Iterator[tuple[str, IO[bytes]]]
) -> Iterator[tuple[File, str]]:
    """As `store_file` for each name and stream. A stream is read to its end before the next is asked for."""
    while True:
        with backend.storage.scratch() as scratch:
            files, names, size = [], [], 0
            for name, stream in islice(streams, FILES_AT_ONCE):
                files.append(_received(project_id, name, stream, Path(scratch)))
                names.append(name)
                if (size := size + files[-1].size) >= BYTES_AT_ONCE:
                    break
            if not files:
                return
            stored = _stored(backend, project_id, files, Path(scratch))
        yield from zip(stored, names, strict=True)


def _received(project_id: str, name: str, stream: IO[bytes], scratch: Path) -> File:
    file_id = new_id("fil")
    path = _on_scratch(scratch, file_id)
    return File(
        id=file_id,
        project_id=project_id,
        name="".join(filter(str.isprintable, name))[-200:] or "upload",
        sha256=_copy(stream, path),
        size=path.stat().st_size,
    )


def _on_scratch(scratch: Path, file_id: str) -> Path:
    return scratch / f"{file_id}.upload"


def _copy(stream: IO[bytes], path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("wb") as copy:
        while chunk := stream.read(CHUNK):
            digest.update(chunk)
            copy.write(chunk)
    return digest.hexdigest()


def _stored(backend: Backend, project_id: str, files: list[File], scratch: Path) -> list[File]:
    with backend.database.write() as session:
        known = _reused(session, project_id, files)
        unknown = [file for file in files if file.sha256 not in known]
        if new := list({file.sha256: file for file in reversed(unknown)}.values()):
            check_storage(session, project_id, backend.settings, sum(file.size for file in new))
        # If this process dies before a file has its row, the bytes are still deleted.
        cleanups = {
            schedule_delete(session, project_id, file.storage_key, LONGEST_PUT).id: file for file in new
        }
    for file in new:
        backend.storage.put(_on_scratch(scratch, file.id), file.storage_key)
    if new:
        known |= _record(backend, project_id, unknown, cleanups)
    return [known[file.sha256] for file in files]


def _record(
    backend: Backend, project_id: str, files: list[File], cleanups: dict[str, File]
) -> dict[str, File]:
    """By hash. `cleanups` has one of `files` for each hash: the one that was put in storage."""
    with backend.database.write() as session:
        lock_project(session, project_id)
        pending = session.scalars(select(PendingDelete).where(PendingDelete.id.in_(cleanups))).all()
        if len(pending) < len(cleanups) or any(cleanup.due_at <= now() for cleanup in pending):
            raise StorageUnavailable(f"Storing an upload took over {LONGEST_PUT}.")
        known, uses = _reused(session, project_id, files), Counter(file.sha256 for file in files)
        if new := [file for file in cleanups.values() if file.sha256 not in known]:
            check_storage(session, project_id, backend.settings, sum(file.size for file in new))
        for cleanup in pending:
            if (file := cleanups[cleanup.id]).sha256 in known:
                cleanup.due_at = now()
            else:
                file.expected_uses = uses[file.sha256]
                session.delete(cleanup)
                session.add(file)
        return known | {file.sha256: file for file in new}


def _reused(session: Session, project_id: str, files: list[File]) -> dict[str, File]:
    """By hash. They are locked in one order, so that two requests cannot deadlock."""
    same = select(File).where(File.project_id == project_id, File.sha256.in_([file.sha256 for file in files]))
    known = {file.sha256: file for file in session.scalars(same.order_by(File.id).with_for_update())}
    for file in files:
        if file.sha256 in known:
            known[file.sha256].expect_use()
    return known
