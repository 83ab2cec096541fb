"""Finds whether a stored file holds any of some users, by reading it as its audits did."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.options import InputOptions
from recaudit.inputs.role_table import ROLES, Role
from recaudit.inputs.roles.read import user_ids_in
from recaudit_service.audits.reports.store import USER_OUTPUTS
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.receipt import Reason
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.storage import Storage
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.tables import SnapshotInput


@dataclass(frozen=True)
class _Reading:
    """One way in which a file has been used."""

    role: Role
    options: str = "{}"
    id_files: tuple[tuple[Role, str, str], ...] = ()
    """The role, name and storage key of the files that name an array's rows and columns."""


def reason_to_purge(backend: Backend, file: File, user_ids: list[str]) -> Reason | None:
    with backend.database.read() as session:
        uses = session.scalars(select(SnapshotInput).where(SnapshotInput.file_id == file.id)).all()
        as_users = [use for use in uses if ROLES[use.role].has_user_ids]
        readings = {reading for use in as_users for reading in _readings(session, use)}
    if uses and not as_users:
        return None
    readable = False
    with backend.storage.scratch() as scratch:
        for reading in readings if uses else {_Reading("ratings")}:
            with suppress(InputError, FileNotFoundError):
                if _read(backend.storage, file, reading, Path(scratch)).isin(user_ids).any():
                    return "holds_users"
                readable = True
    return None if readable else "unreadable"


def _readings(session: Session, use: SnapshotInput) -> Iterator[_Reading]:
    siblings = select(SnapshotInput).where(SnapshotInput.snapshot_id == use.snapshot_id)
    parts = session.scalars(siblings.order_by(SnapshotInput.position)).all()
    if any(part.role == "user_ids" and part.file is None for part in parts):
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


def outputs_hold(storage: Storage, audit: Audit, user_ids: list[str]) -> bool:
    wanted = pa.array(user_ids, pa.large_string())
    for name in USER_OUTPUTS:
        with suppress(FileNotFoundError), storage.open(f"{audit.output_key}/{name}") as file:
            for batch in parquet.ParquetFile(file).iter_batches(2**20, columns=["user_id"]):
                if pc.any(pc.is_in(batch["user_id"].cast(pa.large_string()), wanted)).as_py():
                    return True
    return False
