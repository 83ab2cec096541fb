"""Finds which of a project's uploads hold some users, and what else those users' ids name."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from pyarrow import ArrowInvalid
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.inputs.formats.files import is_one_table
from recaudit.inputs.options import InputOptions
from recaudit.inputs.role_table import ROLES
from recaudit.report import outputs
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures import uploads
from recaudit_service.lifecycle.erasures.ids import ErasedUsers, Meanings
from recaudit_service.lifecycle.erasures.receipt import Reason
from recaudit_service.lifecycle.erasures.sightings import Sighting, meanings_of, merged
from recaudit_service.lifecycle.erasures.uploads import Upload, Use, Wanted
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.isolation import TooHeavy, isolated
from recaudit_service.platform.jobs import UNFINISHED
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.tables import SnapshotInput

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Stored:
    file: File
    uses: set[Use]
    names: set[str]
    has_users: bool
    is_used: bool
    understood: bool
    """Whether its roles can be trusted. An audit that failed may have taken the wrong columns for users."""


@dataclass
class Search:
    """Each file is parsed in a child process under `memory_bytes`, so that no one file stops the rest."""

    backend: Backend
    wanted: Wanted
    memory_bytes: int
    tick: Callable[[], None]

    def run(
        self, files: Sequence[File], audits: Sequence[Audit], meanings: Meanings | None
    ) -> tuple[Meanings, dict[str, Reason]]:
        """The ids' other meanings, unless an earlier attempt has found them, and why files must go."""
        stored = [self._described(file) for file in files]
        seen = [] if meanings else self._sightings(stored, audits)
        as_read = {each.file.id: self._as_audits_read(each, seen) for each in stored if each.has_users}
        if meanings is None:
            known = [places for _, places in as_read.values() if places is not None]
            known += self._among_outputs(audits, seen)
            # With no user known, no label can be shown to be anything else.
            labels = {place for place, each in enumerate(seen) if each.kind == "labels"}
            meanings = meanings_of(seen, set().union(*known) if known else labels, self.wanted.users)
        wanted = replace(self.wanted, meanings=meanings.model_dump_json())
        users = wanted.users
        reasons = {
            each.file.id: self._reason(each, as_read.get(each.file.id), wanted, users) for each in stored
        }
        return meanings, {file_id: reason for file_id, reason in reasons.items() if reason}

    def _sightings(self, stored: list[_Stored], audits: Sequence[Audit]) -> list[Sighting]:
        seen: list[Sighting] = []
        for each in stored:
            with suppress(TooHeavy), self._opened(each) as upload:
                found = self._apart(partial(upload.sightings, self.wanted), upload.scratch)
                # Titles are known by their column's name, whatever the file's role.
                seen = merged([*seen, *(one for one in found if each.understood or one.kind == "wording")])
        for name in (outputs.USERS, outputs.ITEMS):
            for found in self._of_outputs(
                audits, name, partial(uploads.sightings_in_output, wanted=self.wanted)
            ):
                seen = merged([*seen, *found])
        return seen

    def _among_outputs(self, audits: Sequence[Audit], seen: list[Sighting]) -> list[set[int]]:
        if not any(each.kind == "labels" for each in seen):
            return []
        return list(self._of_outputs(audits, outputs.USERS, partial(uploads.users_among, seen=seen)))

    def _of_outputs(
        self, audits: Sequence[Audit], name: str, read: Callable[[Path], Result]
    ) -> Iterator[Result]:
        storage = self.backend.storage
        for audit in audits:
            with suppress(TooHeavy, FileNotFoundError, ArrowInvalid), storage.scratch() as scratch:
                path = storage.local_path(f"{audit.output_key}/{name}", Path(scratch))
                yield self._apart(partial(read, path), Path(scratch))

    def _as_audits_read(self, stored: _Stored, seen: list[Sighting]) -> tuple[Reason | None, set[int] | None]:
        with self._opened(stored) as upload:
            try:
                return self._apart(partial(upload.as_audits_read, self.wanted, seen), upload.scratch)
            except TooHeavy:
                return "too_large", None

    def _reason(
        self,
        stored: _Stored,
        as_read: tuple[Reason | None, object] | None,
        wanted: Wanted,
        users: ErasedUsers,
    ) -> Reason | None:
        reason = as_read[0] if as_read else None
        if reason == "holds_users" or any(users.hidden(name) != name for name in stored.names):
            return "holds_users"
        with self._opened(stored) as upload:
            try:
                # A table's ids are in its bytes, where a search that holds little in memory finds them too.
                if reason == "too_large" and not is_one_table(upload.paths[upload.key]):
                    return reason
                # A table that no snapshot uses yet may be one of items.
                if reason == "unreadable" and (
                    stored.is_used or not self._apart(upload.has_known_columns, upload.scratch)
                ):
                    return reason
                search = partial(upload.in_any_part, wanted, stored.understood and not reason)
                return self._apart(search, upload.scratch)
            except TooHeavy:
                return "too_large"

    def _apart(self, work: Callable[[], Result], scratch: Path) -> Result:
        self.tick()
        return isolated(work, scratch, self.memory_bytes, tick=self.tick)

    @contextmanager
    def _opened(self, stored: _Stored) -> Iterator[Upload]:
        storage, key = self.backend.storage, stored.file.storage_key
        with storage.scratch() as scratch:
            paths = {}
            for each in {key, *(key for use in stored.uses for _, _, key in use.id_files)}:
                paths[each] = Path(scratch, "missing")
                with suppress(FileNotFoundError):
                    paths[each] = storage.local_path(each, Path(scratch))
            yield Upload(key, stored.uses, paths, Path(scratch))

    def _described(self, file: File) -> _Stored:
        with self.backend.database.read() as session:
            parts = session.scalars(select(SnapshotInput).where(SnapshotInput.file_id == file.id)).all()
            uses = {use for part in parts for use in _uses(session, part)}
            audits = select(Audit.status).join(SnapshotInput, SnapshotInput.snapshot_id == Audit.snapshot_id)
            statuses = set(session.scalars(audits.where(SnapshotInput.file_id == file.id).distinct()))
        return _Stored(
            file,
            uses if parts else {Use("ratings", file.name)},
            {file.name, *(part.name for part in parts)},
            has_users=not parts or any(ROLES[part.role].has_user_ids for part in parts),
            is_used=bool(parts),
            understood=bool(parts)
            and ("failed" not in statuses or bool(statuses & {"succeeded", *UNFINISHED})),
        )


def _uses(session: Session, used: SnapshotInput) -> Iterator[Use]:
    id_roles = [role for role, spec in ROLES.items() if spec.kind == "ids"]
    siblings = (
        select(SnapshotInput).filter_by(snapshot_id=used.snapshot_id).where(SnapshotInput.role.in_(id_roles))
    )
    parts = session.scalars(siblings.order_by(SnapshotInput.position)).all()
    if ROLES[used.role].has_user_ids and any(part.role == "user_ids" and part.file is None for part in parts):
        return  # An array would be read with row numbers for ids, and seem to hold nobody.
    id_files = tuple(
        (part.role, part.name, part.file.storage_key)
        for part in parts
        if part.role != used.role and part.file
    )
    yield Use(used.role, used.name, id_files=id_files)
    for options in session.scalars(select(Audit.options).where(Audit.snapshot_id == used.snapshot_id)).all():
        for_inputs = {name: value for name, value in options.items() if name in InputOptions.model_fields}
        yield Use(used.role, used.name, json.dumps(for_inputs, sort_keys=True), id_files)
