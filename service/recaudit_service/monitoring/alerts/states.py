"""Fires and resolves alerts. Callers hold the model's lock, so each change is announced exactly once."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit_service.monitoring.alerts.tables import Alert, AlertKind, AlertState
from recaudit_service.monitoring.webhooks.outbox import Event, announce
from recaudit_service.platform.database import new_id, now
from recaudit_service.platform.paging import View
from recaudit_service.uploads.snapshots.models import Model


class AlertView(View):
    id: str
    model: str
    kind: AlertKind
    state: AlertState
    message: str
    monitor: str | None = Field(validation_alias="monitor_id")
    audit: str | None = Field(validation_alias="audit_id", description="The audit that set it off.")
    details: dict[str, Any] = Field(description="For a policy's alert, the checks that fail as `breaches`.")
    fired_at: datetime
    resolved_at: datetime | None


def firing(session: Session, model: Model, **equal: Any) -> list[Alert]:
    alerts = select(Alert).filter_by(project_id=model.project_id, model=model.name, state="firing", **equal)
    return list(session.scalars(alerts.execution_options(populate_existing=True)))


def fire(session: Session, model: Model, kind: AlertKind, message: str, **fields: Any) -> None:
    alert = Alert(
        id=new_id("alr"),
        project_id=model.project_id,
        model=model.name,
        kind=kind,
        message=message,
        **{"details": {}} | fields,
    )
    session.add(alert)
    tell(session, alert, "alert.firing")


def resolve(session: Session, alert: Alert) -> None:
    alert.state, alert.resolved_at = "resolved", now()
    tell(session, alert, "alert.resolved")


def tell(session: Session, alert: Alert, event: Event) -> None:
    session.flush()
    announce(session, alert.project_id, event, f"alerts/{alert.model}", AlertView.of(alert))


def set_monitor_alert(
    session: Session,
    model: Model,
    monitor_id: str,
    kind: AlertKind,
    trouble: str | None,
    audit_id: str | None = None,
    cause: str | None = None,
) -> None:
    """Fires while there is trouble and resolves once there is none. It is silent until `cause` changes."""
    alerts = firing(session, model, monitor_id=monitor_id, kind=kind)
    if trouble is None:
        for alert in alerts:
            resolve(session, alert)
    elif not alerts:
        details = {"cause": cause} if cause else {}
        fire(session, model, kind, trouble, monitor_id=monitor_id, audit_id=audit_id, details=details)
    else:
        # The same fault in another version, or on another line, is no news.
        alert = alerts[0]
        is_news = alert.details.get("cause") != cause
        alert.message, alert.audit_id, alert.details = trouble, audit_id, {"cause": cause} if cause else {}
        if is_news:
            tell(session, alert, "alert.updated")
