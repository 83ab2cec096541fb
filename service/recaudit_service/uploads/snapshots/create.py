"""Turns a request into a stored snapshot, and a stored snapshot into the library's sources."""

import io
import json
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.inputs.formats import sources as library
from recaudit.inputs.role_table import ROLES, Role, check_roles
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.storage import Storage
from recaudit_service.uploads.files.store import store_file
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.models import ensure_model
from recaudit_service.uploads.snapshots.requests import FileSource, RowsSource, SnapshotRequest, Source
from recaudit_service.uploads.snapshots.tables import Snapshot, SnapshotInput
from recaudit_service.uploads.snapshots.uris import UriSource, pull

StoredInputs = list[tuple[Role, FileSource]]


def store_inputs(backend: Backend, project_id: str, body: SnapshotRequest) -> StoredInputs:
    """Makes every source a stored file. It may be slow, so it runs outside any transaction."""
    check_roles(set(body.inputs))
    return [
        (role, stored)
        for role, sources in body.inputs.items()
        for source in (sources if isinstance(sources, list) else [sources])
        for stored in _as_files(backend, project_id, role, source)
    ]


def _as_files(backend: Backend, project_id: str, role: Role, source: Source) -> list[FileSource]:
    if isinstance(source, UriSource):
        return [
            FileSource(file=file.id, name=name) for file, name in pull(backend, project_id, role, source.uri)
        ]
    if isinstance(source, RowsSource):
        rows = io.BytesIO(json.dumps(source.rows).encode())
        return [FileSource(file=store_file(backend, project_id, f"{role}.json", rows).id)]
    return [source]


def add_snapshot(session: Session, project_id: str, body: SnapshotRequest, inputs: StoredInputs) -> Snapshot:
    # Locked against removal, and in one order so that two requests cannot deadlock.
    file_ids = sorted({source.file for _, source in inputs})
    files = {
        file_id: File.of_project(session, project_id, file_id, with_for_update=True) for file_id in file_ids
    }
    for file in files.values():
        file.use()
    snapshot = Snapshot(
        id=new_id("snp"),
        project_id=project_id,
        model=body.model,
        version=body.version,
        labels=body.labels,
        data_as_of=body.data_as_of or now(),
        parts=[
            SnapshotInput(
                position=position, role=role, name=source.name or files[source.file].name, file_id=source.file
            )
            for position, (role, source) in enumerate(inputs)
        ],
    )
    session.add(snapshot)
    if not body.model.endswith(":benchmark"):
        ensure_model(session, project_id, body.model)
    session.flush()
    return snapshot


def lock_files(session: Session, snapshot: Snapshot) -> list[File]:
    used = select(SnapshotInput.file_id).where(SnapshotInput.snapshot_id == snapshot.id)
    return list(session.scalars(select(File).where(File.id.in_(used)).order_by(File.id).with_for_update()))


def local_sources(parts: list[SnapshotInput], storage: Storage, scratch: Path) -> library.Sources:
    sources: dict[str, list[library.Source]] = {}
    for part in parts:
        if part.file is None:
            raise InputError("input_removed", f"{part.name} has been removed. Upload the snapshot again.")
        path = storage.local_path(part.file.storage_key, scratch)
        sources.setdefault(part.role, []).append(library.Source(part.name, path, part.file.sha256))
    return {role: sources[role] for role in ROLES if role in sources}
