from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.paging import Page
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import current_key, resource
from recaudit_service.tenancy.events import EventQuery, EventView, find_events

api = resource("events")


@api.get("/events", responses={200: Page[EventView]})
def list_events(query: EventQuery) -> Reply:
    """List who changed what and why, newest first"""
    with current_backend().database.read() as session:
        return find_events(session, current_key().project_id, query)
