"""Finds and cancels audits."""

from typing import Any

from sqlalchemy import select

from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditQuery, AuditView
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.jobs import UNFINISHED
from recaudit_service.platform.paging import page
from recaudit_service.platform.problems import ApiError


def find_audits(backend: Backend, project_id: str, query: AuditQuery) -> dict[str, Any]:
    equal = query.model_dump(include={"model", "version", "status", "verdict"}, exclude_none=True)
    audits = select(Audit).filter_by(project_id=project_id, **equal)
    if query.created_after:
        audits = audits.where(Audit.created_at > query.created_after)
    if query.created_before:
        audits = audits.where(Audit.created_at < query.created_before)
    for label in query.label:
        key = label.replace(":", "=").partition("=")[0]
        audits = audits.where(Audit.labels[key].as_string() == label[len(key) + 1 :])
    with backend.database.read() as session:
        return page(session, audits, Audit.id, query, AuditView.of)


def cancel(backend: Backend, project_id: str, audit_id: str) -> Audit:
    with backend.database.write() as session:
        audit = Audit.of_project(session, project_id, audit_id, with_for_update=True)
        if audit.status in UNFINISHED:
            audit.settle(session, "cancelled")
        elif audit.status != "cancelled":
            raise ApiError(409, "already_finished", f"The audit has already {audit.status}.")
        return audit
