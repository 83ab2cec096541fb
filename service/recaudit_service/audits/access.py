"""The audit that a request names."""

from recaudit_service.audits.tables import Audit
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import owned


def own_audit(audit_id: str) -> Audit:
    with current_backend().database.read() as session:
        return owned(session, Audit, audit_id)
