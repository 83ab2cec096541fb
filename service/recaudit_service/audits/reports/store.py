"""Saves and loads what an audit produced."""

import json
from typing import BinaryIO

from sqlalchemy import insert
from sqlalchemy.orm import Session

from recaudit.report import outputs
from recaudit.report.rows import Group
from recaudit.report.schema import Report
from recaudit_service.audits.reports.tables import StoredMetric, StoredReport
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.hooks import Hook
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.storage import Storage

USER_OUTPUTS = (outputs.USERS, outputs.USER_EMBEDDINGS)
report_saved: Hook[[Session, Audit, Report]] = Hook()


def group_key(group: Group) -> str:
    return json.dumps(group, sort_keys=True)


def save_report(session: Session, audit: Audit, report: Report, output_key: str) -> None:
    """Ends a locked, running audit as succeeded."""
    owner = {"audit_id": audit.id, "project_id": audit.project_id}
    session.add(StoredReport(**owner, document=report.model_dump(mode="json")))
    rows = [
        owner
        | row.model_dump(exclude={"group", "interval"})
        | dict(zip(("low", "high"), row.interval or (None, None), strict=True))
        | {"position": position, "group_key": group_key(row.group)}
        for position, row in enumerate(report.rows)
    ]
    if rows:
        session.execute(insert(StoredMetric), rows)
    audit.verdict, audit.output_key = report.verdict, output_key
    audit.settle(session, "succeeded")
    report_saved(session, audit, report)


def load_report(session: Session, audit: Audit) -> Report:
    audit.require_succeeded()
    return Report.model_validate(session.get_one(StoredReport, audit.id).document)


def _require_kept(audit: Audit, name: str) -> None:
    """Says why a per-user file is not there."""
    if name not in USER_OUTPUTS:
        return
    if not audit.options.get("store_user_rows", True):
        detail = "This audit ran with options.store_user_rows false, so it kept no rows of users."
        raise ApiError(404, "user_rows_not_stored", detail)
    if cause := audit.user_rows_removed_by:
        detail = f"This audit's rows of users were removed by {cause}. Its report is kept."
        raise ApiError(410, f"removed_by_{cause}", detail)


def open_output(storage: Storage, audit: Audit, name: str) -> BinaryIO:
    """One of the files named in `recaudit.report.outputs`."""
    audit.require_succeeded()
    _require_kept(audit, name)
    try:
        return storage.open(f"{audit.output_key}/{name}")
    except FileNotFoundError:
        detail = "This audit's inputs did not support that result. Its report says why, under skipped."
        raise ApiError(404, "not_computed", detail) from None
