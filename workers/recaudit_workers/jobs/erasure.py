"""Purges a project's files that hold some users.

Inputs go first and the audits that read them are stopped, so no table can appear after the search of outputs.
Each step commits with its line of the receipt, so an attempt goes on from where a lost one ended.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import exists, select

from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.deletion import remove_file
from recaudit_service.lifecycle.erasures.receipt import PurgedFile
from recaudit_service.lifecycle.erasures.search import outputs_hold, reason_to_purge
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.lifecycle.outputs import remove_user_rows, tidy_outputs
from recaudit_service.platform.jobs import UNFINISHED
from recaudit_service.platform.outages import StorageUnavailable
from recaudit_service.platform.problems import problem
from recaudit_service.uploads.files.pending_deletes import run_pending_deletes
from recaudit_service.uploads.files.tables import File
from recaudit_service.uploads.snapshots.tables import SnapshotInput
from recaudit_workers.runtime.lease import Lease

Row = TypeVar("Row", Audit, File)
LOST_AN_INPUT = exists().where(
    SnapshotInput.snapshot_id == Audit.snapshot_id, SnapshotInput.file_id.is_(None)
)


def run_erasure_job(lease: Lease[Erasure]) -> None:
    with lease.locked() as (_, erasure):
        purge = _Purge(lease, erasure.project_id, erasure.user_ids or [])
    searched = purge.remove_inputs()
    purge.stop_audits()
    purge.withhold_errors()
    purge.remove_outputs()
    if not run_pending_deletes(lease.backend, erasure.project_id):
        raise StorageUnavailable("Some files could not be deleted.")
    with lease.locked() as (session, erasure):
        erasure.receipt = erasure.receipt | {"files_searched": searched}
        erasure.settle(session, "succeeded")


class _Purge:
    def __init__(self, lease: Lease[Erasure], project_id: str, user_ids: list[str]) -> None:
        self.lease, self.backend, self.project_id, self.user_ids = lease, lease.backend, project_id, user_ids

    def _each(self, kind: type[Row], *conditions: Any) -> Iterator[Row]:
        with self.backend.database.read() as session:
            chosen = select(kind).where(kind.project_id == self.project_id, *conditions).order_by(kind.id)
            rows: Sequence[Row] = session.scalars(chosen).all()
        for done, row in enumerate(rows):
            self.lease.progress("erasing", done / len(rows))
            yield row

    def remove_inputs(self) -> int:
        """Returns how many files were searched."""
        # All are searched first, because reading one may need another.
        reasons = {file.id: reason_to_purge(self.backend, file, self.user_ids) for file in self._each(File)}
        for file_id, reason in reasons.items():
            if reason:
                with self.lease.locked() as (session, erasure):
                    if file := session.get(File, file_id, with_for_update=True):
                        remove_file(session, file, "erasure")
                        entry = PurgedFile(id=file.id, name=file.name, reason=reason)
                        erasure.note("files_removed", entry.model_dump())
        return len(reasons)

    def stop_audits(self) -> None:
        reason = problem(410, "input_removed", "An erasure removed one of its inputs. Upload them again.")
        for found in self._each(Audit, Audit.status.in_(UNFINISHED), LOST_AN_INPUT):
            with self.lease.locked() as (session, erasure):
                audit = session.get(Audit, found.id, with_for_update=True)
                if audit and audit.status in UNFINISHED:
                    audit.settle(session, "failed", reason)
                    erasure.note("audits_stopped", audit.id)

    def withhold_errors(self) -> None:
        """A message about a bad input may quote its ids."""
        for found in self._each(Audit, Audit.status == "failed", LOST_AN_INPUT):
            if found.error and found.error["status"] == 422 and self._quotes_a_user(found.error["detail"]):
                with self.lease.locked() as (session, erasure):
                    if audit := session.get(Audit, found.id, with_for_update=True):
                        audit.error = found.error | {"detail": "An erasure removed this message."}
                        erasure.note("errors_withheld", audit.id)

    def _quotes_a_user(self, text: str) -> bool:
        return any(
            user in text and re.search(rf"(?<!\w){re.escape(user)}(?!\w)", text) for user in self.user_ids
        )

    def remove_outputs(self) -> None:
        for found in self._each(Audit, Audit.status == "succeeded", Audit.user_rows_removed_by.is_(None)):
            if outputs_hold(self.backend.storage, found, self.user_ids):
                with self.lease.locked() as (session, erasure):
                    if audit := session.get(Audit, found.id, with_for_update=True):
                        remove_user_rows(audit, "erasure")
                        erasure.note("user_rows_removed", audit.id)
        for audit in self._each(Audit, Audit.finished_at.is_not(None), Audit.stored_bytes.is_(None)):
            tidy_outputs(self.backend, audit)
