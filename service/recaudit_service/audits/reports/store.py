"""Saves and loads what an audit produced."""

import json
from typing import BinaryIO

from recaudit_service.audits.reports.tables import StoredMetric, StoredReport
from sqlalchemy import insert
from sqlalchemy.orm import Session

from recaudit.report.schema import Group, Report
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.outputs import require_kept
from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.storage import Storage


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
        for position, row in enumerate(report.metrics)
    ]
    if rows:
        session.execute(insert(StoredMetric), rows)
    audit.verdict, audit.output_key = report.verdict, output_key
    audit.settle(session, "succeeded")


def require_succeeded(audit: Audit) -> None:
    if audit.status != "succeeded":
        cause = f" {audit.error['detail']}" if audit.error else ""
        raise ApiError(409, "no_report", f"The audit has no report: its status is {audit.status}.{cause}")


def load_report(session: Session, audit: Audit) -> Report:
    require_succeeded(audit)
    return Report.model_validate(session.get_one(StoredReport, audit.id).document)


def open_output(storage: Storage, audit: Audit, name: str) -> BinaryIO:
    """One of the files named in `recaudit.report.outputs`."""
    require_succeeded(audit)
    require_kept(audit, name)
    try:
        return storage.open(f"{audit.output_key}/{name}")
    except FileNotFoundError:
        detail = "This audit's inputs did not support that result. Its report says why, under skipped."
        raise ApiError(404, "not_computed", detail) from None
