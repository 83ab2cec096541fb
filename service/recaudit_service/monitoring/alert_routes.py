from pydantic import BaseModel
from sqlalchemy import select

from recaudit_service.monitoring.alerts.states import AlertView
from recaudit_service.monitoring.alerts.tables import Alert, AlertKind, AlertState
from recaudit_service.monitoring.sync import dismiss
from recaudit_service.platform.bodies import Reply
from recaudit_service.platform.fields import Text
from recaudit_service.platform.paging import Page, PageQuery, page
from recaudit_service.platform.web import current_backend
from recaudit_service.tenancy.access import approvers_too, current_key, owned, resource
from recaudit_service.tenancy.events import Why

api = resource("alerts")


class AlertPath(BaseModel):
    alert_id: str


class AlertQuery(PageQuery):
    model: Text | None = None
    state: AlertState | None = None
    kind: AlertKind | None = None


@api.get("/alerts", responses={200: Page[AlertView]})
def list_alerts(query: AlertQuery) -> Reply:
    """List alerts, newest first"""
    equal = query.model_dump(include={"model", "state", "kind"}, exclude_none=True)
    alerts = select(Alert).filter_by(project_id=current_key().project_id, **equal)
    with current_backend().database.read() as session:
        return page(session, alerts, Alert.id, query, AlertView.of)


@api.get("/alerts/<alert_id>", responses={200: AlertView})
def get_alert(path: AlertPath) -> Reply:
    """Get an alert"""
    with current_backend().database.read() as session:
        return AlertView.of(owned(session, Alert, path.alert_id))


@api.post("/alerts/<alert_id>/resolve", responses={200: AlertView})
@approvers_too
def resolve_alert(path: AlertPath, query: Why) -> Reply:
    """Close an alert by hand; the model's state stays, and a new alert fires if the cause is found again"""
    with current_backend().database.write() as session:
        return AlertView.of(dismiss(session, current_key(), path.alert_id, query.reason))
