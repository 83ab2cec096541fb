from recaudit_service.lifecycle.evidence.archive import evidence_response
from recaudit_service.lifecycle.evidence.contents import EvidenceQuery
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.web import current_backend
from recaudit_service.series.routes import ModelPath
from recaudit_service.tenancy.access import current_key, resource

api = resource("evidence")
ZIP = {"content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}


@api.get("/models/<name>/evidence", responses={200: ZIP})
def get_evidence(path: ModelPath, query: EvidenceQuery) -> Reply:
    """Download a model's reports, policies, waivers, alerts and events as a zip, with no rows of users"""
    return evidence_response(current_backend(), current_key().project_id, path.name, query)
