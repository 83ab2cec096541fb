"""Resolves an alert by hand."""

from sqlalchemy.orm import Session

from recaudit_service.monitoring.alerts.states import resolve
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.series.versions import lock_model
from recaudit_service.tenancy.events import record
from recaudit_service.tenancy.tables import ApiKey


def resolve_by_hand(session: Session, key: ApiKey, alert_id: str, reason: str | None = None) -> Alert:
    alert = Alert.of_project(session, key.project_id, alert_id)
    lock_model(session, alert.project_id, alert.model)
    session.refresh(alert)
    if alert.state == "firing":
        resolve(session, alert)
        record(session, key, "alert.resolved", alert.id, model=alert.model, reason=reason, kind=alert.kind)
    return alert
