"""Turns a request into a stored snapshot, and a stored snapshot into the library's sources."""

import io
import json
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import ColumnElement, insert, select, update
from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.core.progress import Tick, no_tick
from recaudit.core.work import split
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
from recaudit_service.uploads.snapshots.uris import MAX_PARTS, PARTS_IN_A_REQUEST, Listing, UriSource

StoredInputs = list[tuple[Role, FileSource]]
AcceptedInputs = Sequence[tuple[Role, FileSource | UriSource]]
IDS_A_QUERY = 500


def store_inputs(backend: Backend, project_id: str, body: SnapshotRequest) -> StoredInputs:
    """Makes every source a stored file. It may take hours, so it is for workers."""
    return [
        (role, stored)
        for role, source in _sources(body)
        for stored in _as_files(backend, project_id, role, source)
    ]


def accept_inputs(backend: Backend, project_id: str, body: SnapshotRequest) -> AcceptedInputs:
    """The same for a request, which leaves some uris to a worker. It runs outside any transaction."""
    accepted: list[tuple[Role, FileSource | UriSource]] = []
    for role, source in _sources(body):
        if not isinstance(source, UriSource):
            accepted += [(role, stored) for stored in _as_files(backend, project_id, role, source)]
            continue
        listing = Listing.of(backend, project_id, role, source.uri)
        if source.when == "later" or len(listing.sizes) > PARTS_IN_A_REQUEST:
            listing.check_size("max_uri_bytes")
            accepted.append((role, source))
        else:
            listing.check_size("max_upload_bytes")
            accepted += [(role, FileSource(file=file.id, name=name)) for file, name in listing.pull()]
    return accepted


def _sources(body: SnapshotRequest) -> list[tuple[Role, Source]]:
    check_roles(set(body.inputs))
    return [
        (role, source)
        for role, sources in body.inputs.items()
        for source in (sources if isinstance(sources, list) else [sources])
    ]


def _as_files(
    backend: Backend, project_id: str, role: Role, source: Source, tick: Tick = no_tick
) -> list[FileSource]:
    if isinstance(source, UriSource):
        listing = Listing.of(backend, project_id, role, source.uri)
        listing.check_size("max_uri_bytes")
        return [FileSource(file=file.id, name=name) for file, name in listing.pull(tick)]
    if isinstance(source, RowsSource):
        rows = io.BytesIO(json.dumps(source.rows).encode())
        return [FileSource(file=store_file(backend, project_id, f"{role}.json", rows).id)]
    return [source]


def add_snapshot(
    session: Session, project_id: str, body: SnapshotRequest, inputs: AcceptedInputs
) -> Snapshot:
    stored, pending, position = {}, {}, 0
    for role, source in inputs:
        if isinstance(source, UriSource):
            pending[str(position)] = {"role": role, "uri": source.uri}
        else:
            stored[position] = role, source
        # Room is left for a pending source's parts, since arrays are appended in the order given.
        position += MAX_PARTS if isinstance(source, UriSource) else 1
    snapshot = Snapshot(
        id=new_id("snp"),
        project_id=project_id,
        model=body.model,
        version=body.version,
        labels=body.labels,
        data_as_of=body.data_as_of or now(),
        pending=pending or None,
    )
    session.add(snapshot)
    if not body.model.endswith(":benchmark"):
        ensure_model(session, project_id, body.model)
    session.flush()
    _add_parts(session, snapshot, stored)
    return snapshot


def copy_pending(backend: Backend, snapshot: Snapshot, tick: Tick) -> dict[int, tuple[Role, FileSource]]:
    """Stores the files of the pending sources as they are now, for `add_copied`."""
    copied: dict[int, tuple[Role, FileSource]] = {}
    for first, source in (snapshot.pending or {}).items():
        files = _as_files(backend, snapshot.project_id, source["role"], UriSource(uri=source["uri"]), tick)
        copied |= {position: (source["role"], file) for position, file in enumerate(files, int(first))}
    return copied


def add_copied(session: Session, snapshot_id: str, copied: dict[int, tuple[Role, FileSource]]) -> None:
    """If another audit of the snapshot was quicker, its copy stands, and these files expire unused."""
    snapshot = session.get_one(Snapshot, snapshot_id, with_for_update=True)
    if snapshot.pending:
        snapshot.pending = None
        _add_parts(session, snapshot, copied)


def _add_parts(session: Session, snapshot: Snapshot, stored: dict[int, tuple[Role, FileSource]]) -> None:
    """As plain rows: an object for each of 100,000 would keep SQLite's one lock for too long."""
    # Locked against removal, and in one order so that two requests cannot deadlock.
    file_ids, names = sorted({source.file for _, source in stored.values()}), dict[str, str]()
    for rows in split(len(file_ids), IDS_A_QUERY):
        some = select(File.id, File.name, File.project_id).where(File.id.in_(file_ids[rows]))
        found = session.execute(some.order_by(File.id).with_for_update())
        names |= {file.id: file.name for file in found if file.project_id == snapshot.project_id}
    for file_id in file_ids:
        if file_id not in names:
            raise File.absence(session, snapshot.project_id, file_id)
    parts = [
        {
            "snapshot_id": snapshot.id,
            "position": position,
            "role": role,
            "name": source.name or names[source.file],
            "file_id": source.file,
        }
        for position, (role, source) in stored.items()
    ]
    if parts:
        session.execute(insert(SnapshotInput), parts)
    session.expire(snapshot, ["parts"])
    for rows in split(len(file_ids), IDS_A_QUERY):
        session.execute(update(File).where(File.id.in_(file_ids[rows])).values(File.once_used()))


def lock_files(session: Session, snapshot: Snapshot) -> list[str]:
    """Their ids."""
    files = select(File.id).where(_is_part_of(snapshot))
    return list(session.scalars(files.order_by(File.id).with_for_update()))


def keep_files(session: Session, snapshot: Snapshot, were_uploaded: bool = False) -> None:
    """Locks them, and starts their time of retention anew."""
    lock_files(session, snapshot)
    changes = File.once_used() if were_uploaded else {File.last_used_at: now()}
    session.execute(update(File).where(_is_part_of(snapshot)).values(changes))


def _is_part_of(snapshot: Snapshot) -> ColumnElement[bool]:
    return File.id.in_(select(SnapshotInput.file_id).where(SnapshotInput.snapshot_id == snapshot.id))


def local_sources(parts: list[SnapshotInput], storage: Storage, scratch: Path) -> library.Sources:
    sources: dict[str, list[library.Source]] = {}
    for part in parts:
        if part.file is None:
            raise InputError("input_removed", f"{part.name} has been removed. Upload the snapshot again.")
        path = storage.local_path(part.file.storage_key, scratch)
        sources.setdefault(part.role, []).append(library.Source(part.name, path, part.file.sha256))
    return {role: sources[role] for role in ROLES if role in sources}
