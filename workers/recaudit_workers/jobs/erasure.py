"""Purges some users from a project's files and rows.

Inputs go first and the audits that read them are stopped, so no table can appear after the search of outputs.
Each step commits with or after its line of the receipt, so an attempt goes on from where a lost one ended.
"""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

from pyarrow import ArrowInvalid
from sqlalchemy import delete, exists, select

from recaudit_service.audits.reports.store import USER_OUTPUTS
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.deletion import remove_file
from recaudit_service.lifecycle.erasures import outputs, records
from recaudit_service.lifecycle.erasures.ids import ErasedUsers, Meanings
from recaudit_service.lifecycle.erasures.receipt import PurgedFile
from recaudit_service.lifecycle.erasures.search import Search
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.lifecycle.erasures.uploads import Wanted
from recaudit_service.lifecycle.outputs import remove_user_rows, tidy_outputs
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import UNFINISHED
from recaudit_service.platform.outages import StorageUnavailable
from recaudit_service.platform.problems import problem
from recaudit_service.platform.remnants import clear_remnants
from recaudit_service.platform.scratch import remove_abandoned
from recaudit_service.series.tables import Derivation
from recaudit_service.uploads.files.pending_deletes import run_pending_deletes, schedule_delete
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.tables import SnapshotInput
from recaudit_workers.runtime.job_limits import GRACE_SECONDS, memory_limit
from recaudit_workers.runtime.lease import BEAT_SECONDS, Lease

Row = TypeVar("Row", Audit, File)
LOST_AN_INPUT = exists().where(
    SnapshotInput.snapshot_id == Audit.snapshot_id, SnapshotInput.file_id.is_(None)
)
PATIENCE = timedelta(days=1)
QUOTED_LENGTH = 80
"""Where messages cut an id short."""


def run_erasure_job(lease: Lease[Erasure]) -> None:
    backend = lease.backend
    with lease.locked() as (_, erasure):
        pass
    if "files_searched" not in erasure.receipt:
        purge = _Purge(lease, erasure)
        purge.remove_inputs()
        purge.stop_audits()
        purge.withhold_errors()
        purge.rewrite_outputs()
        purge.rewrite_records()
        with lease.locked() as (session, erasure):
            session.execute(delete(Derivation).filter_by(project_id=erasure.project_id))
            erasure.receipt = erasure.receipt | {"files_searched": erasure.receipt["files_found"]}
            erasure.forget_ids(session)
    if not run_pending_deletes(backend, erasure.project_id):
        raise StorageUnavailable("Some files could not be deleted.")
    remove_abandoned(backend.storage.scratch_root)
    _clear_database(lease, erasure)


def _clear_database(lease: Lease[Erasure], erasure: Erasure) -> None:
    """Ends the erasure, or puts it off while another's transaction keeps the old rows."""
    backend, receipt = lease.backend, erasure.receipt
    with backend.database.read() as session:
        tables = records.tables_with_remnants(session, erasure)
    left = clear_remnants(backend.database, tables, "tables_changed" in receipt, receipt.get("barrier"))
    with lease.locked() as (session, erasure):
        erasure.receipt = erasure.receipt | {"complete": not left, "remnants": [left.cause] if left else []}
        if not (left and left.passes):
            erasure.settle(session, "succeeded")
        elif now() < erasure.created_at + PATIENCE:
            erasure.receipt = erasure.receipt | {"barrier": left.barrier}
            # Each try may hold up other queries, so they get rarer.
            pause = timedelta(seconds=backend.settings.lease_seconds) * min(erasure.attempt**2, 60)
            erasure.put_off(pause)
        else:
            reason = problem(503, "database_busy", f"{left.cause} Send the erasure again.")
            erasure.settle(session, "failed", reason)


class _Purge:
    def __init__(self, lease: Lease[Erasure], erasure: Erasure) -> None:
        self.lease, self.backend, self.project_id = lease, lease.backend, erasure.project_id
        if (ids := erasure.user_ids) is None:
            with self.backend.storage.open(erasure.ids_key) as file:
                ids = json.load(file)
        self.erasure_id, self.users = erasure.id, ErasedUsers(ids, erasure.id)
        # A lost attempt may have removed the files that showed them.
        found = erasure.receipt.get("meanings")
        self._meanings = None if found is None else Meanings.model_validate(found)

    def _each(self, kind: type[Row], *conditions: Any) -> Iterator[Row]:
        with self.backend.database.read() as session:
            chosen = select(kind).where(kind.project_id == self.project_id, *conditions).order_by(kind.id)
            rows: Sequence[Row] = session.scalars(chosen).all()
        for done, row in enumerate(rows):
            self.lease.progress("erasing", done / len(rows))
            yield row

    def remove_inputs(self) -> None:
        # All are searched first, because reading one may need another.
        files, audits = list(self._each(File)), list(self._each(Audit, Audit.status == "succeeded"))
        with self.backend.storage.scratch() as scratch:
            wanted = Wanted(self.erasure_id, Path(scratch, "ids"))
            wanted.ids_file.write_text(json.dumps(self.users.ids))
            tick = partial(self.lease.progress, "searching", 0.0)
            search = Search(self.backend, wanted, memory_limit(self.backend.settings), tick)
            meanings, reasons = search.run(files, audits, self._meanings)
        self.users = ErasedUsers(self.users.ids, self.erasure_id, meanings)
        with self.lease.locked() as (_, erasure):
            found = {"meanings": meanings.model_dump(), "columns_spared": meanings.spared_columns}
            erasure.receipt = found | {"files_found": len(files)} | erasure.receipt
        for file_id, reason in reasons.items():
            with self.lease.locked() as (session, erasure):
                if file := session.get(File, file_id, with_for_update=True):
                    remove_file(session, file, "erasure")
                    name = self.users.hidden(file.name)
                    erasure.note(
                        "files_removed", PurgedFile(id=file.id, name=name, reason=reason).model_dump()
                    )
                    if name != file.name:
                        erasure.note("tables_changed", File.__tablename__)

    def stop_audits(self) -> None:
        reason = problem(410, "input_removed", "An erasure removed one of its inputs. Upload them again.")
        was_running = False
        for found in self._each(Audit, Audit.status.in_(UNFINISHED), LOST_AN_INPUT):
            with self.lease.locked() as (session, erasure):
                audit = session.get(Audit, found.id, with_for_update=True)
                if audit and audit.status in UNFINISHED:
                    was_running |= audit.status == "running"
                    audit.settle(session, "failed", reason)
                    erasure.note("audits_stopped", audit.id)
        if was_running:
            # Until its worker has noticed, or been ended, it may write more of the users' data.
            time.sleep(2 * BEAT_SECONDS + GRACE_SECONDS)

    def withhold_errors(self) -> None:
        """A message about a bad input may quote its ids."""
        starts = [one[:QUOTED_LENGTH] for one in self.users.ids if len(one) > QUOTED_LENGTH]
        for found in self._each(Audit, Audit.status == "failed", LOST_AN_INPUT):
            if not found.error or found.error["status"] != 422:
                continue
            detail = found.error["detail"]
            if self.users.every.finds(detail) or any(start in detail for start in starts):
                with self.lease.locked() as (session, erasure):
                    if audit := session.get(Audit, found.id, with_for_update=True):
                        audit.error = found.error | {"detail": "An erasure removed this message."}
                        erasure.note("errors_withheld", audit.id)
                        erasure.note("tables_changed", Audit.__tablename__)

    def rewrite_outputs(self) -> None:
        for audit in self._each(Audit, Audit.status == "succeeded"):
            for key in self.backend.storage.sizes(audit.output_key or audit.storage_key):
                with suppress(FileNotFoundError):  # The audit, or its rows of users, may go meanwhile.
                    try:
                        while not self._rewrite(audit, key):
                            self.lease.progress("erasing", 0.0)
                    except (ArrowInvalid, BadZipFile):
                        self._remove_damaged(audit, key)
        for audit in self._each(Audit, Audit.finished_at.is_not(None), Audit.stored_bytes.is_(None)):
            tidy_outputs(self.backend, audit)

    def _rewrite(self, found: Audit, key: str) -> bool:
        """False if another erasure changed the file first. Storing this copy would undo that one."""
        storage = self.backend.storage
        with storage.scratch() as scratch:
            source, target = storage.local_path(key, Path(scratch)), Path(scratch, "new")
            with source.open("rb") as file:
                before = hashlib.file_digest(file, "sha256").digest()
                if not outputs.rewrite(key, file, target, self.users):
                    return True
            # Before the file is stored: after that, a later attempt would find nothing to note.
            with self.lease.locked() as (session, erasure):
                erasure.note("user_rows_removed" if key.endswith(USER_OUTPUTS) else "ids_replaced", found.id)
            with self.lease.locked() as (session, erasure):
                if (audit := session.get(Audit, found.id, with_for_update=True)) is None:
                    return True
                with storage.local_path(key, Path(scratch, "again")).open("rb") as file:
                    if hashlib.file_digest(file, "sha256").digest() != before:
                        return False
                storage.put(target, key)
                audit.stored_bytes = None
        return True

    def _remove_damaged(self, found: Audit, key: str) -> None:
        """It cannot be shown to be free of the users, and must not fail every erasure from now on."""
        with self.lease.locked() as (session, erasure):
            if audit := session.get(Audit, found.id, with_for_update=True):
                schedule_delete(session, self.project_id, key)
                audit.stored_bytes = None
                if key.endswith(USER_OUTPUTS):
                    remove_user_rows(audit, "erasure")
                entry = PurgedFile(id=audit.id, name=Path(key).name, reason="unreadable")
                erasure.note("files_removed", entry.model_dump())
        run_pending_deletes(self.backend, self.project_id)

    def rewrite_records(self) -> None:
        for table in records.searched_tables():
            self.lease.progress("erasing", 1.0)
            for key in records.rows_that_hold(self.backend.database, table, self.project_id, self.users):
                with self.lease.locked() as (session, erasure):
                    if records.hide_in_row(session, table, key, self.users):
                        erasure.note("tables_changed", table.name)
                        if table.name == "reports":
                            erasure.note("ids_replaced", key[0])
