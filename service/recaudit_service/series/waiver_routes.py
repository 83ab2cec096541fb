from recaudit_service.platform.bodies import Reply, documented_body, json_body
from recaudit_service.platform.paging import Page
from recaudit_service.platform.web import current_backend
from recaudit_service.series import waivers
from recaudit_service.series.routes import ModelPath
from recaudit_service.series.waivers import WaiverQuery, WaiverRequest, WaiverView
from recaudit_service.tenancy.access import approvers_too, current_key, resource
from recaudit_service.tenancy.events import Why

api = resource("waivers")


class WaiverPath(ModelPath):
    waiver_id: str


@api.post(
    "/models/<name>/waivers", responses={201: WaiverView}, openapi_extensions=documented_body(WaiverRequest)
)
@approvers_too
def create_waiver(path: ModelPath) -> Reply:
    """Accept a known failure until a date, in audits that are judged from now on"""
    body = json_body(WaiverRequest)
    with current_backend().database.write() as session:
        return WaiverView.of(waivers.add_waiver(session, current_key(), path.name, body)), 201


@api.get("/models/<name>/waivers", responses={200: Page[WaiverView]})
def list_waivers(path: ModelPath, query: WaiverQuery) -> Reply:
    """List a model's waivers, newest first, with those that have ended"""
    with current_backend().database.read() as session:
        return waivers.find_waivers(session, current_key().project_id, path.name, query)


@api.delete("/models/<name>/waivers/<waiver_id>", responses={204: None})
@approvers_too
def withdraw_waiver(path: WaiverPath, query: Why) -> Reply:
    """End a waiver now; it stays on record"""
    with current_backend().database.write() as session:
        waivers.withdraw_waiver(session, current_key(), path.name, path.waiver_id, query.reason)
    return "", 204
