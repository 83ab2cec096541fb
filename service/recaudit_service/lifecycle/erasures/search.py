"""Finds whether a stored file holds any of some users: as its audits read it, and in any other part."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.options import InputOptions, ReadOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.role_table import ROLES, Role
from recaudit.inputs.roles.read import user_ids_in
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.contents import Contents
from recaudit_service.lifecycle.erasures.ids import ErasedUsers
from recaudit_service.lifecycle.erasures.receipt import Reason
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.jobs import UNFINISHED
from recaudit_service.platform.storage import Storage
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.tables import SnapshotInput

UNREADABLE = (InputError, FileNotFoundError, ValidationError)


@dataclass(frozen=True)
class _Reading:
    """One way in which a file has been used."""

    role: Role
    options: str = "{}"
    id_files: tuple[tuple[Role, str, str], ...] = ()
    """The role, name and storage key of the files that name an array's rows and columns."""


def reason_to_purge(backend: Backend, file: File, users: ErasedUsers) -> Reason | None:
    with backend.database.read() as session:
        uses = session.scalars(select(SnapshotInput).where(SnapshotInput.file_id == file.id)).all()
        readings = {reading for use in uses for reading in _readings(session, use)}
        # An audit that failed may have taken the wrong columns for users.
        audits = select(Audit.id).join(SnapshotInput, SnapshotInput.snapshot_id == Audit.snapshot_id)
        audits = audits.where(SnapshotInput.file_id == file.id, Audit.status.in_(("succeeded", *UNFINISHED)))
        understood = session.scalar(audits.limit(1)) is not None
    if any(users.hidden(name) != name for name in {file.name, *(use.name for use in uses)}):
        return "holds_users"
    readings = readings if uses else {_Reading("ratings")}
    with backend.storage.scratch() as scratch:
        if not uses or any(ROLES[use.role].has_user_ids for use in uses):
            as_users = [reading for reading in readings if ROLES[reading.role].has_user_ids]
            if reason := _as_audits_read(backend.storage, file, as_users, users, Path(scratch)):
                return reason
        return _in_any_part(backend.storage, file, readings, users, understood, Path(scratch))


def _as_audits_read(
    storage: Storage, file: File, readings: list[_Reading], users: ErasedUsers, scratch: Path
) -> Reason | None:
    """This finds the users that a file implies, such as the rows of an array."""
    readable = False
    for reading in readings:
        with suppress(*UNREADABLE):
            if _read(storage, file, reading, scratch).isin(users.ids).any():
                return "holds_users"
            readable = True
    return None if readable else "unreadable"


def _in_any_part(
    storage: Storage, file: File, readings: set[_Reading], users: ErasedUsers, understood: bool, scratch: Path
) -> Reason | None:
    ways: dict[str, Reading] = {}
    for each in readings:
        with suppress(ValidationError):
            options = InputOptions.model_validate_json(each.options).read.get(each.role, ReadOptions())
            ways[options.model_dump_json()] = Reading(each.role, options, scratch)
    readable = False
    for reading in ways.values() or [Reading("ratings", ReadOptions(), scratch)]:
        with suppress(*UNREADABLE):
            path = storage.local_path(file.storage_key, scratch)
            if Contents(users, reading, file.size, understood).hold_users(file.name, path):
                return "holds_users"
            readable = True
    return None if readable else "unreadable"


def _readings(session: Session, use: SnapshotInput) -> Iterator[_Reading]:
    siblings = select(SnapshotInput).where(SnapshotInput.snapshot_id == use.snapshot_id)
    parts = session.scalars(siblings.order_by(SnapshotInput.position)).all()
    if ROLES[use.role].has_user_ids and any(part.role == "user_ids" and part.file is None for part in parts):
        return  # An array would be read with row numbers for ids, and seem to hold nobody.
    id_files = tuple(
        (part.role, part.name, part.file.storage_key)
        for part in parts
        if ROLES[part.role].kind == "ids" and part.role != use.role and part.file
    )
    audited = session.scalars(select(Audit.options).where(Audit.snapshot_id == use.snapshot_id)).all()
    yield _Reading(use.role, id_files=id_files)
    for options in audited:
        for_inputs = {name: value for name, value in options.items() if name in InputOptions.model_fields}
        yield _Reading(use.role, json.dumps(for_inputs, sort_keys=True), id_files)


def _read(storage: Storage, file: File, reading: _Reading, scratch: Path) -> pd.Index:
    sources: dict[Role, list[Source]] = {}
    for role, name, key in [(reading.role, file.name, file.storage_key), *reading.id_files]:
        sources.setdefault(role, []).append(Source(name, storage.local_path(key, scratch)))
    return user_ids_in(sources, reading.role, InputOptions.model_validate_json(reading.options))
