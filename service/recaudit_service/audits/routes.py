from pydantic import BaseModel, Field

from recaudit_service.audits.manage import cancel, find_audits
from recaudit_service.audits.policy_advice import doubts_about
from recaudit_service.audits.submit import AuditRequest, submit_audit
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditPath, AuditQuery, AuditView
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import Page
from recaudit_service.platform.web import current_backend, warn
from recaudit_service.tenancy.access import current_key, owned, resource
from recaudit_service.uploads.snapshots.forms import documented_request, read_request

api = resource("audits")


class Idempotency(BaseModel):
    key: Text | None = Field(None, alias="Idempotency-Key", description="A repeat returns the first audit.")


@api.post("/audits", responses={202: AuditView}, openapi_extensions=documented_request(AuditRequest))
def create_audit(header: Idempotency) -> Reply:
    """Start an audit"""
    body = read_request(AuditRequest)
    audit = submit_audit(current_backend(), current_key(), body, header.key)
    warn(doubts_about(body.options.policy))
    return AuditView.of(audit), 202, {"Location": f"/v1/audits/{audit.id}"}


@api.get("/audits", responses={200: Page[AuditView]})
def list_audits(query: AuditQuery) -> Reply:
    """List audits, newest first"""
    return find_audits(current_backend(), current_key().project_id, query)


@api.get("/audits/<audit_id>", responses={200: AuditView})
def get_audit(path: AuditPath) -> Reply:
    """Get an audit's status and progress"""
    with current_backend().database.read() as session:
        return AuditView.of(owned(session, Audit, path.audit_id))


@api.post("/audits/<audit_id>/cancel", responses={200: AuditView})
def cancel_audit(path: AuditPath) -> Reply:
    """Cancel a queued or running audit"""
    return AuditView.of(cancel(current_backend(), current_key().project_id, path.audit_id))
