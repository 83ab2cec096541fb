"""Streams uploads to storage."""

import hashlib
from pathlib import Path
from typing import IO

from flask import Request
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from recaudit_service.backend import Backend
from recaudit_service.database import new_id, now
from recaudit_service.files.tables import File

CHUNK = 2**20


class UploadRequest(Request):
    max_form_memory_size = 8 * CHUNK


def store_file(backend: Backend, project_id: str, name: str, stream: IO[bytes]) -> File:
    """Stores the stream, or returns the project's file with the same bytes."""
    digest = hashlib.sha256()
    with backend.storage.scratch() as scratch:
        path = Path(scratch, "upload")
        with path.open("wb") as copy:
            while chunk := stream.read(CHUNK):
                digest.update(chunk)
                copy.write(chunk)
        name = "".join(filter(str.isprintable, name))[-200:] or "upload"
        file = File(
            id=new_id("fil"),
            project_id=project_id,
            name=name,
            sha256=digest.hexdigest(),
            size=path.stat().st_size,
        )
        with backend.database.write() as session:
            if known := _reuse(session, file):
                return known
        backend.storage.put(path, file.storage_key)
    with backend.database.write() as session:
        try:
            with session.begin_nested():
                session.add(file)
            return file
        except IntegrityError:
            backend.storage.delete(file.storage_key)
            if known := _reuse(session, file):
                return known
            raise


def _reuse(session: Session, file: File) -> File | None:
    same = select(File).where(File.project_id == file.project_id, File.sha256 == file.sha256)
    if known := session.scalar(same.with_for_update()):
        known.last_used_at = now()
    return known
