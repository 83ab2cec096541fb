"""Which of a model's records bear on a period."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any, Self

from pydantic import Field, model_validator
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from recaudit.inputs.window import Time
from recaudit_service.audits.tables import Audit
from recaudit_service.audits.views import AuditView
from recaudit_service.monitoring.alerts.causes import cause_of
from recaudit_service.monitoring.alerts.states import for_outside
from recaudit_service.monitoring.alerts.tables import Alert
from recaudit_service.platform.database import now
from recaudit_service.platform.paging import Query
from recaudit_service.series.decision_tables import Waiver
from recaudit_service.series.policy_versions import PolicyVersionView, policy_versions
from recaudit_service.series.versions import get_model
from recaudit_service.series.waivers import WaiverView, waivers_of
from recaudit_service.tenancy.events import Event, EventView

Rows = list[dict[str, Any]]
LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)


class EvidenceQuery(Query):
    since: Time | None = Field(None, description="Default: the beginning.")
    until: Time | None = Field(None, description="Default: now. A date means its start, in UTC.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is after until")
        return self


@dataclass(frozen=True)
class Contents:
    """Each list is oldest first."""

    model: str
    since: datetime | None
    until: datetime
    records: dict[str, Rows]


def contents_of(session: Session, project_id: str, name: str, query: EvidenceQuery) -> Contents:
    """Goes by when things happened in the service, so that no `data_as_of` moves an audit out of sight."""
    get_model(session, project_id, name)
    since, until = query.since or LONG_AGO, min(query.until or now(), now())
    own = {"project_id": project_id, "model": name}
    audits = select(Audit).filter_by(**own, benchmark_id=None)
    audits = audits.where(Audit.created_at <= until, func.coalesce(Audit.finished_at, now()) >= since)
    waivers = waivers_of(project_id, name)
    waivers = waivers.where(Waiver.created_at <= until, func.coalesce(Waiver.ended_at, Waiver.until) >= since)
    alerts = select(Alert).filter_by(**own)
    alerts = alerts.where(Alert.fired_at <= until, Alert.resolved_at.is_(None) | (Alert.resolved_at >= since))
    # Keys, erasures and the flag for approvals belong to no model, and bear on every one.
    events = select(Event).filter_by(project_id=project_id).where(Event.at.between(since, until))
    events = events.where((Event.model == name) | Event.model.is_(None))
    versions = session.scalars(policy_versions(project_id, name)).all()[::-1]
    in_force = [
        version
        for version, successor in zip_longest(versions, versions[1:])
        if version.created_at <= until and (successor is None or successor.created_at >= since)
    ]
    records = {
        "audits": [_audit(audit) for audit in session.scalars(audits.order_by(Audit.id))],
        "policies": [PolicyVersionView.of(version) for version in in_force],
        "waivers": [WaiverView.of(waiver) for waiver in session.scalars(waivers.order_by(Waiver.id))],
        "alerts": [for_outside(alert) for alert in session.scalars(alerts.order_by(Alert.id))],
        "events": [EventView.of(event) for event in session.scalars(events.order_by(Event.id))],
    }
    return Contents(name, query.since, until, records)


def _audit(audit: Audit) -> dict[str, Any]:
    """An error may quote the data, and options may pick users by id."""
    view = AuditView.of(audit)
    del view["options"], view["progress"]
    return view | {"error": audit.error and {"code": audit.error["code"], "detail": cause_of(audit.error)}}
