from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field
from sqlalchemy import select

from recaudit.report.schema import Verdict
from recaudit_service.audits.submit import AuditRequest, submit_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle import deletion
from recaudit_service.platform.backend import current_backend
from recaudit_service.platform.bodies import Reply, Text
from recaudit_service.platform.jobs import UNFINISHED, Status
from recaudit_service.platform.paging import Page, PageQuery, View, page
from recaudit_service.platform.problems import ApiError, Problem
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.uploads.files.pending_deletes import delete_discarded
from recaudit_service.uploads.snapshots.requests import LABEL_KEY, Time, documented_request, read_request

api = resource("audits")


class Progress(BaseModel):
    stage: str
    fraction: float = Field(description="How much of this stage is done.")


class AuditView(View):
    id: str
    status: Status
    progress: Progress
    error: Problem | None
    verdict: Verdict | None
    snapshot: str = Field(validation_alias="snapshot_id")
    monitor: str | None = Field(validation_alias="monitor_id")
    model: str
    version: str | None
    labels: dict[str, str]
    data_as_of: datetime
    options: dict[str, Any]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class AuditPath(BaseModel):
    audit_id: str


class Idempotency(BaseModel):
    key: Text | None = Field(None, alias="Idempotency-Key", description="A repeat returns the first audit.")


class AuditQuery(PageQuery):
    model: Text | None = None
    version: Text | None = None
    status: Status | None = None
    verdict: Verdict | None = None
    created_after: Time | None = None
    created_before: Time | None = None
    label: list[Annotated[str, Field(pattern=rf"^{LABEL_KEY}[:=][^\x00-\x1f]+$")]] = Field(
        [], description="key=value"
    )


@api.post("/audits", responses={202: AuditView}, openapi_extensions=documented_request(AuditRequest))
def create_audit(header: Idempotency) -> Reply:
    """Start an audit"""
    audit = submit_audit(current_backend(), current_key().project_id, read_request(AuditRequest), header.key)
    return AuditView.of(audit), 202, {"Location": f"/v1/audits/{audit.id}"}


@api.get("/audits", responses={200: Page[AuditView]})
def list_audits(query: AuditQuery) -> Reply:
    """List audits, newest first"""
    equal = query.model_dump(include={"model", "version", "status", "verdict"}, exclude_none=True)
    audits = select(Audit).filter_by(project_id=current_key().project_id, **equal)
    if query.created_after:
        audits = audits.where(Audit.created_at > query.created_after)
    if query.created_before:
        audits = audits.where(Audit.created_at < query.created_before)
    for label in query.label:
        key = label.replace(":", "=").partition("=")[0]
        audits = audits.where(Audit.labels[key].as_string() == label[len(key) + 1 :])
    with current_backend().database.read() as session:
        return page(session, audits, Audit.id, query, AuditView.of)


@api.get("/audits/<audit_id>", responses={200: AuditView})
def get_audit(path: AuditPath) -> Reply:
    """Get an audit's status and progress"""
    with current_backend().database.read() as session:
        return AuditView.of(owned(session, Audit, path.audit_id))


@api.post("/audits/<audit_id>/cancel", responses={200: AuditView})
def cancel_audit(path: AuditPath) -> Reply:
    """Cancel a queued or running audit"""
    with current_backend().database.write() as session:
        audit = owned(session, Audit, path.audit_id, with_for_update=True)
        if audit.status in UNFINISHED:
            audit.settle(session, "cancelled")
        elif audit.status != "cancelled":
            raise ApiError(409, "already_finished", f"The audit has already {audit.status}.")
        return AuditView.of(audit)


@api.delete("/audits/<audit_id>", responses={204: None})
def delete_audit(path: AuditPath) -> Reply:
    """Delete an audit with its results and the uploads that came with it, stopping it if it runs"""
    backend = current_backend()
    with backend.database.write() as session:
        audit = owned(session, Audit, path.audit_id, with_for_update=True)
        deletion.delete_audit(session, audit)
    delete_discarded(backend, audit.project_id)
    return "", 204
